//! A process group that cannot outlive us.
//!
//! A command is often a wrapper, so killing it alone would leave the real allocator running. But a
//! group of its own does not hear Ctrl-C. So the group's leader is a guard that kills the group when
//! its input closes, which happens however we end.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

pub(super) struct Group {
    guard: Child,
}

impl Group {
    /// A new group, which `command` will join.
    pub fn around(command: &mut Command) -> io::Result<Self> {
        let guard = Command::new("/bin/sh")
            .args(["-c", "read line; kill -s KILL 0"])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        command.process_group(guard.id().cast_signed());
        Ok(Self { guard })
    }

    /// Kills every member.
    pub fn kill(&mut self) {
        // Waiting closes the guard's input first.
        _ = self.guard.wait();
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}
