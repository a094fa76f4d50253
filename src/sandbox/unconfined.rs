//! Runs a script with a time limit and nothing else, for a user who asks for that by name.

use std::io::{Read, Seek, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;
use std::time::{Duration, Instant};

use super::{Ending, Finished, Invocation};
use crate::error::{Error, ErrorKind, IoContext, Result};

const TICK: Duration = Duration::from_millis(5);

pub fn run_unconfined(invocation: &Invocation) -> Result<Finished> {
    let name = &invocation.name;
    let finished = run(invocation).doing(format_args!("run {name}"))?;
    finished.ok_or_else(|| {
        let time = humantime::format_duration(invocation.time);
        let hint = "mend it, or raise its timeout under [nightly]";
        Error::new(
            ErrorKind::TimedOut,
            format!("{name} did not finish within {time}"),
            hint,
        )
    })
}

/// Its streams are files, so that nothing waits for a process that it left behind.
fn run(invocation: &Invocation) -> std::io::Result<Option<Finished>> {
    let (mut input, stdout, stderr) = (
        tempfile::tempfile()?,
        tempfile::tempfile()?,
        tempfile::tempfile()?,
    );
    input.write_all(&invocation.input)?;
    input.rewind()?;
    let mut child = Command::new(&invocation.program)
        .args(&invocation.arguments)
        .current_dir(&invocation.dir)
        .env_clear()
        .envs(invocation.environment.iter().cloned())
        .process_group(0)
        .stdin(input)
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?)
        .spawn()?;
    let start = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if start.elapsed() > invocation.time {
            // SAFETY: the call takes no pointer, and the unreaped child still owns its group's id.
            unsafe { libc::killpg(child.id().cast_signed(), libc::SIGKILL) };
            return child.wait().map(|_| None);
        }
        std::thread::sleep(TICK);
    };
    let read = |mut file: std::fs::File| {
        let mut bytes = Vec::new();
        file.rewind()?;
        let read = file
            .take(invocation.max_output as u64)
            .read_to_end(&mut bytes);
        read.map(|_| bytes)
    };
    let signal = Ending::Signal(status.signal().unwrap_or_default());
    Ok(Some(Finished {
        ending: status.code().map_or(signal, Ending::Exit),
        stdout: read(stdout)?,
        stderr: read(stderr)?,
    }))
}
