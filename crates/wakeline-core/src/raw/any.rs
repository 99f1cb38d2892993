//! A box whose type is forgotten, for the slots of a thread's context.

use alloc::boxed::Box;
use core::any::Any;
use core::marker::PhantomData;
use core::num::NonZeroUsize;
use core::ptr::NonNull;
use core::sync::atomic::AtomicU8;

/// Stands for the type `T` by its address, which is quicker to compare than a `TypeId`.
///
/// The atomic is never used. It keeps the compiler from merging the tags of two types.
#[derive(Debug)]
pub struct TypeTag<T>(#[expect(dead_code)] AtomicU8, PhantomData<fn(T) -> T>);

impl<T> TypeTag<T> {
    /// A tag, for a `static`.
    #[expect(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self(AtomicU8::new(0), PhantomData)
    }

    #[inline(always)]
    fn address(&'static self) -> NonZeroUsize {
        NonNull::from(self).addr()
    }
}

/// A `Box<dyn Any>` that is downcast by one comparison, since every poll and every wake does it.
pub(crate) struct AnyBox {
    tag: NonZeroUsize,
    value: Box<dyn Any>,
}

impl AnyBox {
    pub(crate) fn new<T: Any>(tag: &'static TypeTag<T>, value: T) -> Self {
        let (tag, value) = (tag.address(), Box::new(value));
        Self { tag, value }
    }

    #[inline(always)]
    pub(crate) fn get<T: Any>(&self, tag: &'static TypeTag<T>) -> Option<&T> {
        // SAFETY: invariant 8: the value is a `T`.
        (self.tag == tag.address()).then(|| unsafe { &*(&raw const *self.value).cast() })
    }

    #[inline(always)]
    pub(crate) fn get_mut<T: Any>(&mut self, tag: &'static TypeTag<T>) -> Option<&mut T> {
        // SAFETY: invariant 8: the value is a `T`.
        (self.tag == tag.address()).then(|| unsafe { &mut *(&raw mut *self.value).cast() })
    }
}
