//! The keeper: a parent for one child that ends the child's whole tree when the harness goes away.
//!
//! A parent-death signal reaches only direct children, and a process group loses those that
//! daemonise. So each child gets a forked parent of its own that adopts every orphan below it and
//! waits on a pipe, the lifeline, which the kernel closes however the harness ends.
//!
//! This code runs between `fork` and `exec`: it may not allocate or take a lock.

use std::{io, mem, os::fd::RawFd, ptr};

/// Forks. Returns in the child, which goes on to `exec`; the parent becomes its keeper.
///
/// # Safety
/// Call only from `pre_exec`.
pub(super) unsafe fn interpose(lifeline: RawFd) -> io::Result<()> {
    unsafe {
        let (mut all, mut before): (libc::sigset_t, libc::sigset_t) = mem::zeroed();
        libc::sigfillset(&mut all);
        libc::sigprocmask(libc::SIG_SETMASK, &all, &mut before);
        // Its own group, so that Ctrl-C reaches the harness alone.
        libc::setpgid(0, 0);
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1);
        match libc::fork() {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                libc::setpgid(0, 0);
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                libc::sigprocmask(libc::SIG_SETMASK, &before, ptr::null_mut());
                Ok(())
            }
            child => {
                // Another name, so that `killall -9 picklock` spares it.
                libc::prctl(libc::PR_SET_NAME, c"keeper".as_ptr());
                libc::dup2(lifeline, 0);
                close_all_but_stdin();
                let code = watch(child);
                end_descendants();
                libc::_exit(code)
            }
        }
    }
}

unsafe fn close_all_but_stdin() {
    unsafe {
        // Linux has `close_range` from 5.9.
        if libc::syscall(libc::SYS_close_range, 1, u32::MAX, 0) != 0 {
            for fd in 1..libc::sysconf(libc::_SC_OPEN_MAX) {
                libc::close(fd as RawFd);
            }
        }
    }
}

/// Waits for the child's end or the lifeline's, and gives an exit code as a shell would.
unsafe fn watch(child: libc::pid_t) -> i32 {
    unsafe {
        let mut deaths: libc::sigset_t = mem::zeroed();
        libc::sigaddset(&mut deaths, libc::SIGCHLD);
        let deaths = libc::signalfd(-1, &deaths, libc::SFD_NONBLOCK);
        loop {
            let mut status = 0;
            match libc::waitpid(-1, &mut status, libc::WNOHANG) {
                pid if pid == child && libc::WIFEXITED(status) => return libc::WEXITSTATUS(status),
                pid if pid == child => return 128 + libc::WTERMSIG(status),
                pid if pid > 0 => continue,
                _ => {}
            }
            let mut ready = [0, deaths].map(|fd| libc::pollfd {
                fd,
                events: libc::POLLIN,
                revents: 0,
            });
            libc::poll(ready.as_mut_ptr(), 2, -1);
            if ready[0].revents != 0 {
                return 128 + libc::SIGKILL;
            }
            let mut signal: libc::signalfd_siginfo = mem::zeroed();
            libc::read(deaths, (&raw mut signal).cast(), mem::size_of_val(&signal));
        }
    }
}

/// Kills children until there are none: those of the dead become ours.
unsafe fn end_descendants() {
    unsafe {
        loop {
            let mut listing = [0u8; 4096];
            let file = libc::open(c"/proc/thread-self/children".as_ptr(), libc::O_RDONLY);
            let length = libc::read(file, listing.as_mut_ptr().cast(), listing.len());
            libc::close(file);
            if length < 0 {
                return;
            }
            // A space follows each whole id, so one cut short by the buffer is left for later.
            let ids = listing[..length as usize].split_inclusive(|&byte| byte == b' ');
            for id in ids.filter_map(|id| str::from_utf8(id.strip_suffix(b" ")?).ok()?.parse().ok())
            {
                libc::kill(id, libc::SIGKILL);
            }
            if libc::wait(ptr::null_mut()) < 0 {
                return;
            }
        }
    }
}
