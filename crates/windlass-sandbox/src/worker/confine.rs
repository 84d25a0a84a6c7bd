//! The interpreters offer scripts no files, network or processes. This is for the day that one of them has a flaw.

use std::io;

use rustix::process::{Resource, Rlimit, setrlimit};

pub(super) fn this_process() -> io::Result<()> {
    // With no new descriptor there is no file and no socket.
    for resource in [Resource::Nofile, Resource::Core] {
        setrlimit(resource, Rlimit { current: Some(0), maximum: Some(0) })?;
    }
    #[cfg(target_os = "linux")]
    {
        // The pool watches the memory in use. This stops a single allocation that would outrun its next look.
        // It fails only where the limit is lower already.
        let _ = setrlimit(Resource::Data, Rlimit { current: Some(3 << 30), maximum: Some(3 << 30) });
        // A kernel without seccomp leaves the limits above.
        let _ = allow_only_computing();
    }
    Ok(())
}

#[cfg(target_os = "linux")]
fn allow_only_computing() -> Result<(), seccompiler::Error> {
    use seccompiler::{
        BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
    };

    let only_if = |argument, comparison, value| {
        let condition = SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison, value)?;
        SeccompRule::new(vec![condition]).map(|rule| vec![rule])
    };
    // Whoever started Windlass may have left other descriptors open, and they are inherited.
    let anonymous = u64::from(libc::MAP_ANONYMOUS.cast_unsigned());
    let narrowed = [
        (libc::SYS_read, only_if(0, SeccompCmpOp::Eq, 0)?),
        (libc::SYS_write, only_if(0, SeccompCmpOp::Eq, 1)?),
        (libc::SYS_mmap, only_if(3, SeccompCmpOp::MaskedEq(anonymous), anonymous)?),
    ];
    let allowed = [
        libc::SYS_brk,
        libc::SYS_mprotect,
        libc::SYS_mremap,
        libc::SYS_munmap,
        libc::SYS_madvise,
        libc::SYS_futex,
        libc::SYS_sched_yield,
        libc::SYS_clock_gettime,
        libc::SYS_gettimeofday,
        libc::SYS_getrandom,
        libc::SYS_rt_sigaction,
        libc::SYS_rt_sigprocmask,
        libc::SYS_rt_sigreturn,
        libc::SYS_sigaltstack,
        libc::SYS_restart_syscall,
        libc::SYS_exit,
        libc::SYS_exit_group,
    ];
    let filter = SeccompFilter::new(
        allowed.into_iter().map(|call| (call, Vec::new())).chain(narrowed).collect(),
        SeccompAction::Errno(libc::EPERM.cast_unsigned()),
        SeccompAction::Allow,
        std::env::consts::ARCH.try_into()?,
    )?;
    seccompiler::apply_filter_all_threads(&BpfProgram::try_from(filter)?)
}
