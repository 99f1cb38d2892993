//! Copying a thread's stack through `/proc`.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use wakeline_diagnostics::Sample;

use super::interrupt;
use super::unwind::{self, Registers, StackCopy};

/// How much of a stack is copied, from its innermost frame.
const STACK_BYTES: usize = 512 * 1024;
/// A thread that gets no core for this long, and does not sleep either, has no sample.
const PATIENCE: Duration = Duration::from_millis(100);

pub(crate) fn sample(thread: u32) -> Option<Sample> {
    let memory = File::open("/proc/self/mem").ok()?;
    let path = format!("/proc/self/task/{thread}/syscall");
    let call = || fs::read_to_string(&path).ok();
    let mut bytes = vec![0; STACK_BYTES];
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        let before = call()?;
        let (registers, length, task) = if let Some(registers) = parse(&before) {
            let length = memory.read_at(&mut bytes, registers.sp as u64).ok()?;
            if call()? != before {
                continue;
            }
            (registers, length, None)
        } else {
            let is_running = || start.elapsed() < PATIENCE && call().is_some_and(|it| it == before);
            match interrupt::copy_stack(thread, &memory, &mut bytes, is_running).ok()? {
                Some(caught) => (caught.registers, caught.length, caught.task),
                None => continue,
            }
        };
        let stack = StackCopy {
            start: registers.sp,
            bytes: &bytes[..length],
        };
        return Some(Sample {
            is_asleep: registers.bp.is_none() && !waits_for_memory(&before),
            task,
            addresses: unwind::return_addresses(registers, stack),
        });
    }
    None
}

/// A page fault, whose number is -1, and the allocator's calls are a part of computing.
fn waits_for_memory(line: &str) -> bool {
    use libc::{SYS_brk, SYS_madvise, SYS_mmap, SYS_mprotect, SYS_mremap, SYS_munmap};
    let calls = [
        -1,
        SYS_brk,
        SYS_madvise,
        SYS_mmap,
        SYS_mprotect,
        SYS_mremap,
        SYS_munmap,
    ];
    let number = line.split(' ').next().and_then(|word| word.parse().ok());
    number.is_some_and(|number| calls.contains(&number))
}

/// By proc_pid_syscall(5), the line is `running`, or ends in the stack pointer and the program
/// counter.
fn parse(line: &str) -> Option<Registers> {
    let number = |word: &str| usize::from_str_radix(word.strip_prefix("0x")?, 16).ok();
    let mut words = line.split_whitespace().rev().map(number);
    Some(Registers {
        pc: words.next()??,
        sp: words.next()??,
        bp: None,
    })
}
