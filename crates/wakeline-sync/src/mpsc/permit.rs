//! Reserved room in a bounded channel.

use std::iter::FusedIterator;
use std::mem::ManuallyDrop;

use super::Sender;
use super::channel::Channel;

/// Room for one message, from [`Sender::reserve`]. Dropping it frees the room.
#[must_use = "the room is freed as soon as this is dropped"]
pub struct Permit<'a, T>(pub(super) &'a Channel<T>);

impl<T> Permit<'_, T> {
    /// Queues `value` without waiting. It is delivered even if the receiver was closed since, and
    /// dropped if the receiver was dropped.
    pub fn send(self, value: T) {
        ManuallyDrop::new(self).0.send_reserved(value);
    }
}

impl<T> Drop for Permit<'_, T> {
    fn drop(&mut self) {
        self.0.unreserve(1);
    }
}

/// Room for several messages, from [`Sender::reserve_many`]. Dropping it frees what is left.
#[must_use = "the room is freed as soon as this is dropped"]
pub struct PermitIterator<'a, T> {
    channel: &'a Channel<T>,
    left: usize,
}

impl<'a, T> PermitIterator<'a, T> {
    pub(super) fn new(channel: &'a Channel<T>, left: usize) -> Self {
        Self { channel, left }
    }
}

impl<'a, T> Iterator for PermitIterator<'a, T> {
    type Item = Permit<'a, T>;

    fn next(&mut self) -> Option<Permit<'a, T>> {
        self.left = self.left.checked_sub(1)?;
        Some(Permit(self.channel))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl<T> ExactSizeIterator for PermitIterator<'_, T> {}

impl<T> FusedIterator for PermitIterator<'_, T> {}

impl<T> Drop for PermitIterator<'_, T> {
    fn drop(&mut self) {
        if self.left > 0 {
            self.channel.unreserve(self.left);
        }
    }
}

/// A [`Permit`] that owns its sender, from [`Sender::reserve_owned`].
#[must_use = "the room is freed as soon as this is dropped"]
pub struct OwnedPermit<T>(pub(super) Option<Sender<T>>);

impl<T> OwnedPermit<T> {
    /// Queues `value` as [`Permit::send`] does, and gives the sender back.
    pub fn send(self, value: T) -> Sender<T> {
        let sender = self.into_sender();
        sender.0.send_reserved(value);
        sender
    }

    /// Frees the room, and gives the sender back.
    pub fn release(self) -> Sender<T> {
        let sender = self.into_sender();
        sender.0.unreserve(1);
        sender
    }

    /// Whether both are for one channel.
    pub fn same_channel(&self, other: &Self) -> bool {
        other
            .0
            .as_ref()
            .is_some_and(|sender| self.same_channel_as_sender(sender))
    }

    /// Whether this is for the channel of `sender`.
    pub fn same_channel_as_sender(&self, sender: &Sender<T>) -> bool {
        self.0.as_ref().is_some_and(|own| own.same_channel(sender))
    }

    fn into_sender(mut self) -> Sender<T> {
        self.0.take().expect("a permit has its sender until used")
    }
}

impl<T> Drop for OwnedPermit<T> {
    fn drop(&mut self) {
        if let Some(sender) = &self.0 {
            sender.0.unreserve(1);
        }
    }
}

wakeline_util::opaque_debug!(Permit<'a, T>, PermitIterator<'a, T>, OwnedPermit<T>);
