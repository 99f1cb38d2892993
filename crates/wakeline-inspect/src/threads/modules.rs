//! Finding the unwind tables of the program or library that has an address.
//!
//! # Invariants
//!
//! 1. During a callback of `dl_iterate_phdr`, that module stays loaded, its program headers are
//!    valid, and each `PT_LOAD` segment that has `PF_R` can be read. Nothing writes to unwind tables.
//! 2. The callback's argument is the local of `with_tables`, which nothing else uses meanwhile.

use std::ffi::{c_int, c_void};
use std::{ptr, slice};

/// The parts of a module that gimli reads.
#[derive(Clone, Copy)]
pub(super) struct Tables<'a> {
    /// `.eh_frame_hdr`.
    pub(super) index: &'a [u8],
    module: &'a libc::dl_phdr_info,
}

impl<'a> Tables<'a> {
    /// The bytes from `address` to the end of its segment, if that is read-only.
    pub(super) fn bytes_from(&self, address: usize) -> Option<&'a [u8]> {
        bytes_from(self.module, address)
    }
}

fn headers(module: &libc::dl_phdr_info) -> &[libc::Elf64_Phdr] {
    // SAFETY: invariant 1.
    unsafe { slice::from_raw_parts(module.dlpi_phdr, module.dlpi_phnum.into()) }
}

fn start(module: &libc::dl_phdr_info, header: &libc::Elf64_Phdr) -> usize {
    module.dlpi_addr.wrapping_add(header.p_vaddr) as usize
}

fn bytes_from(module: &libc::dl_phdr_info, address: usize) -> Option<&[u8]> {
    headers(module).iter().find_map(|header| {
        let is_constant = header.p_flags & (libc::PF_R | libc::PF_W) == libc::PF_R;
        let offset = address.checked_sub(start(module, header))?;
        let length = (header.p_filesz as usize).checked_sub(offset)?;
        let is_inside = header.p_type == libc::PT_LOAD && is_constant && length > 0;
        // SAFETY: invariant 1: these bytes are in a segment that can be read and not written.
        is_inside.then(|| unsafe {
            slice::from_raw_parts(ptr::with_exposed_provenance(address), length)
        })
    })
}

/// Lends `read` the tables of the module that has code at `address`.
pub(super) fn with_tables<R>(
    address: usize,
    mut read: impl FnMut(Tables<'_>) -> Option<R>,
) -> Option<R> {
    type Visit<'a> = &'a mut dyn FnMut(&libc::dl_phdr_info) -> bool;

    unsafe extern "C" fn step(
        module: *mut libc::dl_phdr_info,
        _: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: invariants 1 and 2.
        unsafe { (*visit.cast::<Visit<'_>>())(&*module).into() }
    }

    let mut result = None;
    let mut visit: Visit<'_> = &mut |module| {
        if bytes_from(module, address).is_none() {
            return false;
        }
        let header = headers(module)
            .iter()
            .find(|it| it.p_type == libc::PT_GNU_EH_FRAME);
        let index = header
            .and_then(|it| bytes_from(module, start(module, it))?.get(..it.p_filesz as usize));
        wakeline_core::contain_panic(|| {
            result = index.and_then(|index| read(Tables { index, module }))
        });
        true
    };
    // SAFETY: invariant 2.
    unsafe { libc::dl_iterate_phdr(Some(step), (&raw mut visit).cast()) };
    result
}
