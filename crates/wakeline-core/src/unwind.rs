//! Keeps panics in user code away from the runtime.

#[cfg(feature = "std")]
pub(crate) type Payload = alloc::boxed::Box<dyn core::any::Any + Send>;
#[cfg(not(feature = "std"))]
pub(crate) type Payload = core::convert::Infallible;

#[inline]
pub(crate) fn catch<R>(code: impl FnOnce() -> R) -> Result<R, Payload> {
    #[cfg(feature = "std")]
    return std::panic::catch_unwind(core::panic::AssertUnwindSafe(code));
    #[cfg(not(feature = "std"))]
    Ok(code())
}

/// Runs code whose panic nobody is there to receive: a hook, a waker, a destructor.
///
/// The panic hook has reported the panic by the time that this discards it. Without the `std`
/// feature nothing can be caught.
#[inline]
pub fn contain_panic(code: impl FnOnce()) {
    if let panicked @ Err(_) = catch(code) {
        discard(panicked);
    }
}

/// Drops a value whose destructor may panic. That panic's payload is user code again, and is
/// leaked if dropping it panics too, to end the chain.
pub(crate) fn discard<T>(value: T) {
    fn try_drop<T>(value: T) -> Result<(), Payload> {
        catch(move || drop(value))
    }
    if let panicked @ Err(_) = try_drop(value) {
        let _leaked = core::mem::ManuallyDrop::new(try_drop(panicked));
    }
}

/// Ends the process, where unwinding would leave a count wrong.
#[cold]
pub(crate) fn abort(reason: &str) -> ! {
    extern "C" fn cannot_unwind(reason: &&str) -> ! {
        panic!("{reason}")
    }
    cannot_unwind(&reason)
}
