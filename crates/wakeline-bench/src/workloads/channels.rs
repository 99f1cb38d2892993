//! Channels and locks: each runtime's own.

// smol's receivers need no `mut`.
#![allow(unused_mut)]

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::{Mutex, channel, output, received, sleep, spawn};
use crate::meter::nanos_each;
use crate::runtimes::{Group, measure, requeue, sum_of, triangle};

pub(super) const GROUP: Group = &[
    ("ping_pong", |setup| {
        measure!(setup, ping_pong(setup.items_or(200_000)))
    }),
    ("mutex_contend", |setup| {
        measure!(setup, mutex_contend(setup.items_or(200_000) / TASKS))
    }),
    ("many_producers", |setup| {
        measure!(setup, many_producers(setup.items_or(400_000) / TASKS))
    }),
    ("fairness", |setup| measure!(setup, fairness())),
];

const TASKS: usize = 100;

/// Exchanges messages with a new task while `goes_on`, and returns the number of round trips.
async fn rally(goes_on: impl Fn(usize) -> bool) -> usize {
    let (ping, mut pings) = channel(1);
    let (pong, mut pongs) = channel(1);
    let partner = spawn(async move {
        while let Some(ball) = received(pings.recv().await) {
            pong.send(ball + 1).await.unwrap();
        }
    });
    let mut ball = 0_usize;
    while goes_on(ball) {
        ping.send(ball).await.unwrap();
        assert_eq!(received(pongs.recv().await), Some(ball + 1));
        ball += 1;
    }
    drop(ping);
    output(partner.await);
    ball
}

async fn ping_pong(round_trips: usize) -> f64 {
    let start = Instant::now();
    assert_eq!(rally(|done| done < round_trips).await, round_trips);
    nanos_each(start.elapsed(), round_trips)
}

/// Among equal pairs of tasks, the most round trips that one made divided by the fewest.
async fn fairness() -> f64 {
    let is_over = Arc::new(AtomicBool::new(false));
    let pair = |is_over: Arc<AtomicBool>| rally(move |done| done == 0 || !is_over.load(Relaxed));
    // An odd number, so that an even split between two workers is not fair by itself.
    let pairs: Vec<_> = (0..33).map(|_| spawn(pair(is_over.clone()))).collect();
    sleep(Duration::from_millis(100)).await;
    is_over.store(true, Relaxed);
    let (mut fewest, mut most) = (usize::MAX, 0);
    for pair in pairs {
        let round_trips = output(pair.await);
        (fewest, most) = (fewest.min(round_trips), most.max(round_trips));
    }
    most as f64 / fewest as f64
}

async fn mutex_contend(each: usize) -> f64 {
    let counter = Arc::new(Mutex::new(0));
    let contender = |counter: Arc<Mutex<usize>>| async move {
        for _ in 0..each {
            let mut guard = counter.lock().await;
            let seen = *guard;
            requeue().await;
            *guard = seen + 1;
        }
        each
    };
    let start = Instant::now();
    let tasks: Vec<_> = (0..TASKS)
        .map(|_| spawn(contender(counter.clone())))
        .collect();
    let turns = sum_of!(tasks);
    assert_eq!(*counter.lock().await, turns);
    nanos_each(start.elapsed(), turns)
}

async fn many_producers(each: usize) -> f64 {
    let (sender, mut receiver) = channel(128);
    let producer = move |_| {
        let sender = sender.clone();
        spawn(async move {
            for message in 0..each {
                sender.send(message).await.unwrap();
            }
            each
        })
    };
    let start = Instant::now();
    let producers: Vec<_> = (0..TASKS).map(producer).collect();
    let mut sum = 0;
    while let Some(message) = received(receiver.recv().await) {
        sum += message;
    }
    assert_eq!(sum, TASKS * triangle(each));
    let messages = sum_of!(producers);
    nanos_each(start.elapsed(), messages)
}
