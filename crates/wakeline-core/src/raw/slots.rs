//! The slots of a thread's context, and the stack of scopes that fill them.
//!
//! A slot forgets its value's type. It is recovered by one comparison, since every poll and every
//! wake does that.

use alloc::boxed::Box;
use alloc::sync::Arc;
use core::any::Any;
use core::cell::RefCell;
use core::marker::PhantomData;
use core::mem;
use core::ptr::NonNull;
use core::sync::atomic::AtomicU8;

use crate::context::scope::{Current, SLOTS, Scope};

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
    fn address(&'static self) -> usize {
        NonNull::from(self).addr().get()
    }
}

/// A `Box<dyn Any>` that is downcast by its tag.
#[derive(Debug)]
pub struct AnyBox {
    tag: usize,
    value: Box<dyn Any>,
}

impl AnyBox {
    /// Boxes `value`.
    pub fn new<T: Any>(tag: &'static TypeTag<T>, value: T) -> Self {
        let (tag, value) = (tag.address(), Box::new(value));
        Self { tag, value }
    }

    #[inline(always)]
    pub(crate) fn get_mut<T: Any>(&mut self, tag: &'static TypeTag<T>) -> Option<&mut T> {
        // SAFETY: invariant 8: the value is a `T`.
        (self.tag == tag.address()).then(|| unsafe { &mut *(&raw mut *self.value).cast() })
    }
}

/// A pointer to a value, and the address of its type's tag.
#[derive(Clone, Copy, Debug)]
struct View {
    tag: usize,
    value: NonNull<()>,
}

/// The slots, as a [`Scope`] that lives for `'a` is filling them.
#[derive(Debug)]
pub struct Slots<'a>([View; SLOTS], PhantomData<fn(&'a ()) -> &'a ()>);

impl<'a> Slots<'a> {
    /// Makes `value` the current one of its slot.
    #[inline]
    pub fn set<T: Current>(&mut self, value: &'a T) {
        self.0[T::SLOT as usize] = View {
            tag: T::tag().address(),
            value: NonNull::from(value).cast(),
        };
    }
}

/// A scope that has been entered, and the one that it hides.
pub(crate) struct Entry {
    views: [View; SLOTS],
    scope: Option<Arc<dyn Scope>>,
    pub(crate) number: u64,
    outer: Option<Box<Entry>>,
}

impl Entry {
    const EMPTY: Self = Self {
        views: [View {
            tag: 0,
            value: NonNull::dangling(),
        }; SLOTS],
        scope: None,
        number: 0,
        outer: None,
    };
}

/// The scopes that a thread has entered. Only nesting them allocates.
pub(crate) struct Stack(RefCell<Entry>);

impl Stack {
    pub(crate) const fn new() -> Self {
        Self(RefCell::new(Entry::EMPTY))
    }

    #[inline(always)]
    pub(crate) fn with<T: Current, R>(&self, access: impl FnOnce(&T) -> R) -> Option<R> {
        let top = self.0.borrow();
        let view = top.views[T::SLOT as usize];
        // SAFETY: invariant 8: it is a `T`, and the borrow keeps its scope on the stack.
        (view.tag == T::tag().address()).then(|| access(unsafe { view.value.cast().as_ref() }))
    }

    /// `number` is not 0, and is given to no other entry.
    #[inline]
    pub(crate) fn push(&self, scope: Arc<impl Scope>, number: u64) {
        let mut top = self.0.borrow_mut();
        let mut slots = Slots(top.views, PhantomData);
        scope.fill(&mut slots);
        let Slots(views, _) = slots;
        if top.scope.is_some() {
            let outer = mem::replace(&mut *top, Entry::EMPTY);
            top.outer = Some(Box::new(outer));
        }
        top.views = views;
        top.scope = Some(scope);
        top.number = number;
    }

    /// Takes out the entry with this number, if it is still there, and all that came after it.
    #[inline]
    pub(crate) fn close(&self, number: u64) -> Option<Entry> {
        let mut top = self.0.borrow_mut();
        let mut entry = &mut *top;
        while entry.number != number {
            entry = entry.outer.as_deref_mut()?;
        }
        let outer = entry.outer.take().map_or(Entry::EMPTY, |outer| *outer);
        Some(mem::replace(&mut *top, outer))
    }
}
