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
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

    let allowed = [
        libc::SYS_read,
        libc::SYS_write,
        libc::SYS_brk,
        libc::SYS_mmap,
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
        allowed.into_iter().map(|call| (call, Vec::new())).collect(),
        SeccompAction::Errno(libc::EPERM.cast_unsigned()),
        SeccompAction::Allow,
        std::env::consts::ARCH.try_into()?,
    )?;
    seccompiler::apply_filter_all_threads(&BpfProgram::try_from(filter)?)
}
