//! Walking a copy of an x86-64 stack, by the tables in `.eh_frame`.

use std::ops::Range;

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, EndianSlice, FrameDescriptionEntry, LittleEndian,
    RegisterRule, UnwindContext, UnwindSection, X86_64,
};

use super::modules::{self, Tables};

const MAX_FRAMES: usize = 512;
const WORD: usize = size_of::<usize>();

#[derive(Clone, Copy)]
pub(super) struct Registers {
    pub(super) pc: usize,
    pub(super) sp: usize,
    /// The kernel does not tell that of a thread which sleeps.
    pub(super) bp: Option<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct StackCopy<'a> {
    pub(super) start: usize,
    pub(super) bytes: &'a [u8],
}

impl StackCopy<'_> {
    fn word(&self, address: usize) -> Option<usize> {
        let bytes = self.bytes.get(address.checked_sub(self.start)?..)?;
        Some(usize::from_ne_bytes(*bytes.first_chunk()?))
    }
}

/// How to get from a frame to its caller's. The *frame address* is the caller's stack pointer.
struct Rule {
    /// The frame address is at this offset from the base pointer, or else from the stack pointer.
    offset: isize,
    is_from_bp: bool,
    /// Where the caller's base pointer is, from the frame address, if the register has changed.
    saved_bp: Option<isize>,
    /// By how much the prologue has lowered the stack pointer since it set the base pointer.
    below_bp: usize,
}

/// Innermost first. The walk ends at the thread's first function, or where it can't be sure.
pub(super) fn return_addresses(mut registers: Registers, stack: StackCopy<'_>) -> Vec<usize> {
    // As if the thread had called a function there. Each lookup goes one byte back, into the call.
    registers.pc += 1;
    let mut addresses = Vec::new();
    while addresses.len() < MAX_FRAMES {
        addresses.push(registers.pc);
        let Some(caller) = step(registers, stack) else {
            break;
        };
        registers = caller;
    }
    addresses
}

fn step(registers: Registers, stack: StackCopy<'_>) -> Option<Registers> {
    let rule = rule_at(registers.pc.checked_sub(1)?)?;
    let base = match (rule.is_from_bp, registers.bp) {
        (false, _) => registers.sp,
        (true, Some(bp)) => bp,
        (true, None) => find_bp(registers.sp + rule.below_bp, stack)?,
    };
    let frame = base
        .checked_add_signed(rule.offset)
        .filter(|&frame| frame > registers.sp)?;
    let bp = match rule.saved_bp {
        // After a `pop` in an epilogue, the tables may still name the slot.
        Some(offset) => stack
            .word(frame.checked_add_signed(offset)?)
            .or(registers.bp),
        None => registers.bp,
    };
    Some(Registers {
        pc: stack.word(frame - WORD)?,
        sp: frame,
        bp,
    })
}

/// The first slot from `lowest` on that a return address follows. Where the prologue could be read,
/// that is `lowest` itself.
fn find_bp(lowest: usize, stack: StackCopy<'_>) -> Option<usize> {
    let returns = |address: usize| rule_at(address.wrapping_sub(1)).is_some();
    let slots = (lowest..).step_by(WORD).take(MAX_FRAMES);
    let mut slots = slots.map_while(|slot| Some((slot, stack.word(slot + WORD)?)));
    slots.find(|&(_, next)| returns(next)).map(|(slot, _)| slot)
}

fn rule_at(address: usize) -> Option<Rule> {
    modules::with_tables(address, |tables| read_rule(tables, address as u64))
}

/// The code of the function that has `address`.
pub(super) fn function_around(address: usize) -> Option<Range<usize>> {
    modules::with_tables(address, |tables| {
        let (function, ..) = find_function(tables, address as u64)?;
        Some(function.initial_address() as usize..function.end_address() as usize)
    })
}

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// A function's entry, and what its rows are read with.
fn find_function(
    tables: Tables<'_>,
    address: u64,
) -> Option<(
    FrameDescriptionEntry<Bytes<'_>>,
    EhFrame<Bytes<'_>>,
    BaseAddresses,
)> {
    let bases = BaseAddresses::default().set_eh_frame_hdr(tables.index.as_ptr().addr() as u64);
    let index = EhFrameHdr::new(tables.index, LittleEndian)
        .parse(&bases, WORD as u8)
        .ok()?;
    let start = index.eh_frame_ptr().direct().ok()?;
    let bases = bases.set_eh_frame(start);
    let section = EhFrame::new(tables.bytes_from(start as usize)?, LittleEndian);
    let table = index.table()?;
    let function = table
        .fde_for_address(&section, &bases, address, EhFrame::cie_from_offset)
        .ok()?;
    Some((function, section, bases))
}

fn read_rule(tables: Tables<'_>, address: u64) -> Option<Rule> {
    let (function, section, bases) = find_function(tables, address)?;
    let mut context = UnwindContext::new();
    let mut rows = function.rows(&section, &bases, &mut context).ok()?;
    let mut bp_set_at = None;
    loop {
        let row = rows.next_row().ok()??;
        let (register, offset) = match *row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => (Some(register), offset),
            CfaRule::Expression(_) => (None, 0),
        };
        let is_from_bp = register == Some(X86_64::RBP);
        if is_from_bp {
            bp_set_at.get_or_insert(row.start_address());
        }
        if !row.contains(address) {
            continue;
        }
        let has_caller = row.register(X86_64::RA) == Some(RegisterRule::Offset(-8));
        if !has_caller || !is_from_bp && register != Some(X86_64::RSP) {
            return None;
        }
        let prologue = bp_set_at.and_then(|address| tables.bytes_from(address as usize));
        return Some(Rule {
            offset: offset as isize,
            is_from_bp,
            saved_bp: match row.register(X86_64::RBP) {
                Some(RegisterRule::Offset(offset)) => Some(offset as isize),
                _ => None,
            },
            below_bp: prologue.map_or(0, stack_taken_by),
        });
    }
}

/// Adds up the `push`es and the `sub rsp` with which `code` begins.
fn stack_taken_by(code: &[u8]) -> usize {
    match *code {
        [0x50..=0x57, ref rest @ ..] | [0x41, 0x50..=0x57, ref rest @ ..] => {
            WORD + stack_taken_by(rest)
        }
        [0x48, 0x83, 0xec, size @ ..0x80, ..] => size.into(),
        [0x48, 0x81, 0xec, a, b, c, d, ..] => u32::from_le_bytes([a, b, c, d]) as usize,
        _ => 0,
    }
}
