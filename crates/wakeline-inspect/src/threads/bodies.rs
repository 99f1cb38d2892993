//! Finding the `async` bodies in a function's x86-64 code, for a build with no debug information.
//!
//! A body panics if it is polled after its end, and that panic has the body's `Location`. So wherever
//! a body was inlined, the function has these two instructions:
//!
//! ```text
//! lea rdi, [rip + its location]
//! call the panic
//! ```
//!
//! The compiler promises neither them nor the layout of a `Location`. So a body of this file is read
//! first. That gives the panic's address, and if its place comes out wrong, nothing is ever found.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::pin::Pin;
use std::sync::LazyLock;
use std::task::{Context, Poll};

use super::unwind;

const LONGEST_FUNCTION: usize = 1 << 20;
const LONGEST_PATH: usize = 4096;
const LEA_LENGTH: usize = 7;

/// The files and first lines of the `async` bodies in the function that has code at `address`.
/// `None` if that can't be known.
pub(crate) fn bodies_around(address: usize) -> Option<Vec<(String, u32)>> {
    static PANICS: LazyLock<Option<Vec<usize>>> = LazyLock::new(learn_panics);
    let (panics, memory) = (PANICS.as_ref()?, Memory::open()?);
    let calls = memory.calls_around(address)?.into_iter();
    let calls = calls.filter(|call| panics.contains(&call.callee));
    let mut places = Vec::from_iter(calls.filter_map(|call| memory.location(call.argument)));
    places.sort_unstable();
    places.dedup();
    Some(places)
}

/// There is one for a body that has returned, and one for a body that has panicked.
fn learn_panics() -> Option<Vec<usize>> {
    fn poll_of<F: Future>(_: F) -> usize {
        F::poll as fn(Pin<&mut F>, &mut Context<'_>) -> Poll<F::Output> as usize
    }
    let poll = poll_of(async { std::future::pending::<()>().await });
    let line = line!() - 1;
    let (place, memory) = (Some((file!().to_owned(), line)), Memory::open()?);
    let calls = memory.calls_around(poll)?.into_iter();
    let calls = calls.filter(|call| memory.location(call.argument) == place);
    Some(Vec::from_iter(calls.map(|call| call.callee))).filter(|panics| !panics.is_empty())
}

/// A call whose first argument is the address of a constant.
struct Call {
    argument: usize,
    callee: usize,
}

/// Reading it through `/proc` makes a wrong address an error.
struct Memory(File);

impl Memory {
    fn open() -> Option<Self> {
        File::open("/proc/self/mem").ok().map(Self)
    }

    fn bytes(&self, address: usize, length: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.0.read_exact_at(&mut bytes, address as u64).ok()?;
        Some(bytes)
    }

    fn word(&self, address: usize) -> Option<usize> {
        let bytes = self.bytes(address, size_of::<usize>())?;
        Some(usize::from_le_bytes(bytes.try_into().ok()?))
    }

    /// A `Location` is a `&str`, a line and a column.
    fn location(&self, address: usize) -> Option<(String, u32)> {
        let [path, length, line] = [0, 8, 16].map(|offset| self.word(address.checked_add(offset)?));
        let path = self.bytes(path?, length.filter(|&length| length <= LONGEST_PATH)?)?;
        Some((String::from_utf8(path).ok()?, line? as u32))
    }

    fn calls_around(&self, address: usize) -> Option<Vec<Call>> {
        let function = unwind::function_around(address)?;
        let code = self.bytes(function.start, function.len().min(LONGEST_FUNCTION))?;
        let call_at = |offset| self.call(&code[offset..], function.start + offset);
        Some((0..code.len()).filter_map(call_at).collect())
    }

    /// The `lea` and `call` with which `code`, which lies at `address`, begins.
    fn call(&self, code: &[u8], address: usize) -> Option<Call> {
        let [0x48, 0x8d, 0x3d, a, b, c, d, ref next @ ..] = *code else {
            return None;
        };
        // An operand counts from the end of its instruction.
        let target = |end: usize, operand| {
            (address + LEA_LENGTH + end).wrapping_add_signed(i32::from_le_bytes(operand) as isize)
        };
        let callee = match *next {
            [0xe8, a, b, c, d, ..] => target(5, [a, b, c, d]),
            // A linker has made a direct call of the next form, and padded it.
            [0x67, 0xe8, a, b, c, d, ..] => target(6, [a, b, c, d]),
            [0xff, 0x15, a, b, c, d, ..] => self.word(target(6, [a, b, c, d]))?,
            _ => return None,
        };
        let argument = target(0, [a, b, c, d]);
        Some(Call { argument, callee })
    }
}

#[test]
fn a_body_is_found_in_its_own_code_and_in_no_other() {
    use std::future::poll_fn;
    use std::task::Waker;

    let mut stack = Vec::new();
    let leaf = poll_fn(|_| {
        stack = crate::symbols::of_this_stack();
        Poll::<()>::Pending
    });
    let (line, body) = (line!(), async { (leaf.await, ()) });
    let mut body: Pin<Box<dyn Future<Output = _>>> = std::hint::black_box(Box::pin(body));
    let mut cx = Context::from_waker(Waker::noop());
    assert!(body.as_mut().poll(&mut cx).is_pending());
    drop(body);
    let found = stack
        .iter()
        .filter_map(|address| bodies_around(address.checked_sub(1)?));
    assert_eq!(
        Vec::from_iter(found.flatten()),
        [(file!().to_owned(), line)]
    );
}
