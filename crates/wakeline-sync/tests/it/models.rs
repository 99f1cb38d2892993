//! Random operations and cancellations, checked step by step against simple models.

use std::collections::VecDeque;
use std::task::Poll;

use fastrand::Rng;
use wakeline_sync::{CancellationToken, Semaphore, broadcast, mpsc};

use crate::Probe;

const STEPS: usize = 120;

fn for_each_seed(run: impl Fn(&mut Rng)) {
    for seed in 0..200 {
        println!("seed {seed}");
        run(&mut Rng::with_seed(seed));
    }
}

/// A fair semaphore: `unclaimed` permits go to `requests` in order, as far as they reach.
struct Line<'a, T> {
    unclaimed: usize,
    requests: Vec<(usize, Probe<'a, T>)>,
    closed: bool,
}

impl<'a, T> Line<'a, T> {
    fn new(unclaimed: usize) -> Self {
        Self {
            unclaimed,
            requests: Vec::new(),
            closed: false,
        }
    }

    fn wanted(&self, requests: usize) -> usize {
        self.requests[..requests]
            .iter()
            .map(|(count, _)| count)
            .sum()
    }

    fn free(&self) -> usize {
        self.unclaimed
            .saturating_sub(self.wanted(self.requests.len()))
    }

    fn is_due(&self, index: usize) -> bool {
        self.closed || self.wanted(index + 1) <= self.unclaimed
    }

    fn join(&mut self, count: usize, future: impl Future<Output = T> + 'a) -> Option<T> {
        self.requests.push((count, Probe::new(future)));
        self.poll(self.requests.len() - 1)
    }

    fn poll(&mut self, index: usize) -> Option<T> {
        let due = self.is_due(index);
        let Poll::Ready(output) = self.requests[index].1.poll() else {
            assert!(!due, "a request whose turn has come is pending");
            return None;
        };
        assert!(due, "a request overtook another");
        let (count, _) = self.requests.remove(index);
        self.unclaimed -= if self.closed { 0 } else { count };
        Some(output)
    }

    /// Polls or cancels any request.
    fn disturb(&mut self, rng: &mut Rng) -> Option<T> {
        let index = rng.choice(0..self.requests.len())?;
        if rng.u8(..3) == 0 {
            self.requests.remove(index);
            return None;
        }
        self.poll(index)
    }

    fn check(&self, free: usize) {
        assert!(self.closed || free == self.free());
        for (index, (_, probe)) in self.requests.iter().enumerate() {
            assert_eq!(probe.is_woken(), self.is_due(index));
        }
    }
}

#[test]
fn the_semaphore_matches_its_model() {
    for_each_seed(|rng| {
        let semaphore = Semaphore::new(rng.usize(..5));
        let mut line = Line::new(semaphore.available_permits());
        let mut held = Vec::new();
        for step in 0..STEPS {
            let (count, mut finished) = (rng.usize(1..4), None);
            match rng.u8(..12) {
                0..3 => finished = line.join(count, semaphore.acquire_many(count as u32)),
                3..7 => finished = line.disturb(rng),
                7 => {
                    let permit = semaphore.try_acquire_many(count as u32).ok();
                    assert_eq!(permit.is_some(), !line.closed && count <= line.free());
                    line.unclaimed -= permit.as_ref().map_or(0, |_| count);
                    held.extend(permit);
                }
                8 => {
                    semaphore.add_permits(1);
                    line.unclaimed += 1;
                }
                9 if step > STEPS - 10 => {
                    semaphore.close();
                    line.closed = true;
                }
                _ => line.unclaimed += held.pop().map_or(0, |permit| permit.num_permits()),
            }
            if let Some(outcome) = finished {
                assert_eq!(outcome.is_err(), line.closed);
                held.extend(outcome);
            }
            line.check(semaphore.available_permits());
        }
        line.requests.clear();
        assert_eq!(semaphore.available_permits(), line.unclaimed);
    });
}

#[test]
fn the_bounded_channel_matches_its_model() {
    for_each_seed(|rng| {
        let (sender, mut receiver) = mpsc::channel(rng.usize(1..5));
        let (sender, mut queue) = (&sender, VecDeque::new());
        let mut line = Line::new(sender.max_capacity());
        for step in 0..STEPS {
            let mut finished = None;
            match rng.u8(..11) {
                0..3 => finished = line.join(1, async move { (step, sender.send(step).await) }),
                3..7 => finished = line.disturb(rng),
                7 if sender.try_send(step).is_ok() => {
                    assert!(!line.closed && line.free() > 0);
                    line.unclaimed -= 1;
                    queue.push_back(step);
                }
                7 => assert!(line.closed || line.free() == 0),
                8 if step > STEPS - 20 => {
                    receiver.close();
                    line.closed = true;
                }
                _ => {
                    let (limit, mut taken) = (rng.usize(1..3), Vec::new());
                    let outcome = Probe::new(receiver.recv_many(&mut taken, limit)).poll();
                    assert_eq!(outcome.is_pending(), queue.is_empty() && !line.closed);
                    assert_eq!(taken, Vec::from_iter(queue.drain(..limit.min(queue.len()))));
                    line.unclaimed += taken.len();
                }
            }
            match finished {
                Some((message, Ok(()))) if !line.closed => queue.push_back(message),
                Some((message, sent)) => assert!(line.closed && sent.unwrap_err().0 == message),
                None => {}
            }
            line.check(sender.capacity());
            assert_eq!(receiver.len(), queue.len());
        }
    });
}

#[test]
fn the_unbounded_channel_matches_its_model() {
    for_each_seed(|rng| {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        let mut queue = VecDeque::new();
        for step in 0..STEPS {
            let (limit, mut taken) = (rng.usize(1..5), Vec::new());
            match rng.u8(..5) {
                0 => _ = Probe::new(receiver.recv_many(&mut taken, limit)).poll(),
                1 => _ = Probe::new(receiver.recv()).poll().map(|n| taken.extend(n)),
                _ => queue.extend(sender.send(step).ok().map(|()| step)),
            }
            assert_eq!(taken, Vec::from_iter(queue.drain(..taken.len())));
            assert_eq!(receiver.len(), queue.len());
        }
        drop(sender);
        assert_eq!(
            queue,
            Vec::from_iter(std::iter::from_fn(|| receiver.try_recv().ok()))
        );
    });
}

#[test]
fn the_broadcast_channel_matches_its_model() {
    use broadcast::error::RecvError::Lagged;
    for_each_seed(|rng| {
        let capacity = 1 << rng.u8(..4);
        let sender = broadcast::Sender::new(capacity as usize);
        // Each message is its own number. With each receiver is the number that it expects.
        let (mut sent, mut receivers) = (0_u64, Vec::new());
        for _ in 0..STEPS {
            let oldest = sent.saturating_sub(capacity);
            match (rng.u8(..12), rng.choice(0..receivers.len())) {
                (0, _) => receivers.push((sender.subscribe(), sent)),
                (1, Some(index)) => drop(receivers.remove(index)),
                (2..8, Some(index)) => {
                    let (receiver, next) = &mut receivers[index];
                    let (expected, after) = match *next {
                        n if n < oldest => (Poll::Ready(Err(Lagged(oldest - n))), oldest),
                        n if n < sent => (Poll::Ready(Ok(n)), n + 1),
                        n => (Poll::Pending, n),
                    };
                    assert_eq!(Probe::new(receiver.recv()).poll(), expected);
                    *next = after;
                }
                (_, any) => {
                    assert_eq!(sender.send(sent).ok(), any.map(|_| receivers.len()));
                    sent += u64::from(any.is_some());
                }
            }
            let behind = receivers.iter().map(|(_, next)| sent - next).max();
            assert_eq!(sender.len() as u64, behind.unwrap_or(0).min(capacity));
        }
    });
}

#[test]
fn the_token_tree_matches_its_model() {
    for_each_seed(|rng| {
        // With each token are the numbers of itself and all its ancestors, dropped or not.
        let (mut tokens, mut cancelled) =
            (Vec::<(CancellationToken, Vec<usize>)>::new(), Vec::new());
        for step in 0..STEPS / 2 {
            match (rng.u8(..12), rng.choice(0..tokens.len())) {
                (_, None) => tokens.push((CancellationToken::new(), vec![step])),
                (0, Some(index)) => {
                    tokens[index].0.cancel();
                    cancelled.push(tokens[index].1[0]);
                }
                (1..5, Some(index)) => drop(tokens.remove(index)),
                (_, Some(index)) => {
                    let (parent, line) = &tokens[index];
                    tokens.push((parent.child_token(), [&[step], &line[..]].concat()));
                }
            }
            for (token, line) in &tokens {
                assert_eq!(
                    token.is_cancelled(),
                    line.iter().any(|n| cancelled.contains(n))
                );
            }
        }
    });
}
