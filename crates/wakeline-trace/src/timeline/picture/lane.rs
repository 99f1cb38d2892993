//! One task's row of the picture.
//!
//! Polls that would touch are drawn as one, and gaps too thin to see are left out. So the size of a
//! lane is bounded by its width, however many polls it has.

use std::io;
use std::ops::Range;

use wakeline_core::wait::Wait;

use super::{LEFT, MARGIN, Scale, duration, mark, plural};
use crate::svg::{Anchor, CHAR_WIDTH, Canvas, fit};
use crate::timeline::history::{Cause, Poll, TaskRecord};
use crate::timeline::waits::Waits;

/// Most polls last microseconds, and would be invisible if drawn to scale.
const MIN_POLL_WIDTH: f64 = 3.0;
const POLL_HEIGHT: f64 = 20.0;
const WAIT_HEIGHT: f64 = 16.0;
const QUEUED_HEIGHT: f64 = 6.0;

pub(super) struct Lane<'a> {
    pub(super) task: &'a TaskRecord,
    pub(super) scale: Scale,
    pub(super) y: f64,
}

impl Lane<'_> {
    pub(super) fn draw(&self, canvas: &mut Canvas<'_>) -> io::Result<()> {
        self.label(canvas)?;
        let mut previous = None;
        for run in self.runs() {
            self.gap(canvas, previous, run[0].cause, run[0].start)?;
            previous = run.last();
        }
        let end = self.task.finish.map_or(self.scale.end, |finish| finish.at);
        self.gap(canvas, previous, self.task.queued, end)?;
        self.runs().try_for_each(|run| self.run(canvas, run))?;
        match self.task.finish {
            Some(finish) => mark(canvas, finish.outcome, (self.scale.x(end) + 11.0, self.y)),
            None => Ok(()),
        }
    }

    /// The spawns and wakes that led to a visible poll, and where that poll is.
    pub(super) fn causes(&self) -> impl Iterator<Item = (Cause, f64)> {
        self.runs()
            .filter_map(|run| Some((run[0].cause?, self.scale.x(run[0].start))))
    }

    fn runs(&self) -> impl Iterator<Item = &[Poll]> {
        let touch = |a: &Poll, b: &Poll| self.scale.x(b.start) <= self.extent(a).end;
        self.task.polls.chunk_by(touch)
    }

    fn end_of(&self, poll: &Poll) -> u64 {
        poll.end.unwrap_or(self.scale.end)
    }

    fn extent(&self, poll: &Poll) -> Range<f64> {
        let left = self.scale.x(poll.start);
        left..self.scale.x(self.end_of(poll)).max(left + MIN_POLL_WIDTH)
    }

    fn label(&self, canvas: &mut Canvas<'_>) -> io::Result<()> {
        let TaskRecord { id, name, .. } = self.task;
        let place = self
            .task
            .place()
            .map(|place| format!(", spawned at {place}"));
        canvas.titled(
            &(self.task.title() + &place.unwrap_or_default()),
            |canvas| {
                let id = format!("task {id}");
                let indent = CHAR_WIDTH * id.len().max(7) as f64 + 4.0;
                canvas.text("muted", Anchor::Start, (MARGIN, self.y), &id)?;
                name.as_ref().map_or(Ok(()), |name| {
                    let name = fit(name, LEFT - MARGIN - indent - 28.0);
                    canvas.text("name", Anchor::Start, (MARGIN + indent, self.y), &name)
                })
            },
        )
    }

    fn run(&self, canvas: &mut Canvas<'_>, run: &[Poll]) -> io::Result<()> {
        let busy = run.iter().map(|p| self.end_of(p).saturating_sub(p.start));
        let title = format!("{}, {}", plural(run.len(), "poll"), duration(busy.sum()));
        let x = self.extent(&run[0]).start..self.extent(&run[run.len() - 1]).end;
        canvas.titled(&title, |canvas| canvas.bar("poll", x, self.y, POLL_HEIGHT))
    }

    /// The time from the `previous` poll `until` the next: waiting up to the `cause`, then queued.
    fn gap(
        &self,
        canvas: &mut Canvas<'_>,
        previous: Option<&Poll>,
        cause: Option<Cause>,
        until: u64,
    ) -> io::Result<()> {
        let woken = cause.map_or(until, |cause| cause.at);
        if let Some(poll) = previous {
            self.wait(canvas, poll.waits, self.end_of(poll)..woken)?;
        }
        let Some(x) = self.visible(&(woken..until)) else {
            return Ok(());
        };
        canvas.titled(&format!("queued, {}", duration(until - woken)), |canvas| {
            canvas.bar("queued", x, self.y, QUEUED_HEIGHT)
        })
    }

    fn wait(
        &self,
        canvas: &mut Canvas<'_>,
        waits: Option<Waits>,
        time: Range<u64>,
    ) -> io::Result<()> {
        let Some(x) = self.visible(&time) else {
            return Ok(());
        };
        let what = waits
            .filter(|it| it.first().is_some())
            .map_or("waiting".to_owned(), |waits| waits.to_string());
        let title = format!("{what}, {}", duration(time.end - time.start));
        let room = x.end - x.start - 12.0;
        let caption = [&title, &what]
            .into_iter()
            .find(|text| fit(text, room) == **text);
        canvas.titled(&title, |canvas| {
            let middle = (x.start.midpoint(x.end), self.y);
            canvas.bar(wait_class(waits), x, self.y, WAIT_HEIGHT)?;
            caption.map_or(Ok(()), |text| {
                canvas.text("inside", Anchor::Middle, middle, text)
            })
        })
    }

    fn visible(&self, time: &Range<u64>) -> Option<Range<f64>> {
        let x = self.scale.x(time.start)..self.scale.x(time.end);
        (x.end - x.start >= 0.5).then_some(x)
    }
}

fn wait_class(waits: Option<Waits>) -> &'static str {
    const TIMER: Wait = Wait::timer(0);
    match waits.and_then(|waits| waits.first()).map(Wait::kind) {
        Some(TIMER) => "timer",
        Some(
            Wait::SOCKET_READ
            | Wait::SOCKET_WRITE
            | Wait::ACCEPT
            | Wait::CONNECT
            | Wait::DESCRIPTOR_READ
            | Wait::DESCRIPTOR_WRITE,
        ) => "io",
        _ => "other",
    }
}
