//! Compiles only if neither wakeline-core nor anything under it links `std`.

#![no_std]

pub use wakeline_core::TaskBuilder;

#[panic_handler]
fn halt(_: &core::panic::PanicInfo<'_>) -> ! {
    loop {}
}
