//! Runs a child that cannot outlive its use.

use std::process::{Output, Stdio};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use crate::error::{Error, ErrorKind, IoContext, Result};
use crate::process::Group;

/// Gives `stdin` to `command` and collects its output, whatever its exit status.
///
/// The child and all that it starts are killed when this returns or is dropped, and when this
/// process dies, however it dies. `max_output` is for each of the two streams.
pub async fn run_child(
    mut command: Command,
    stdin: Vec<u8>,
    timeout: Duration,
    max_output: usize,
) -> Result<Output> {
    let _group = Group::around(&mut command)?;
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .doing("start a child process")?;
    let (input, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let feed = async {
        if let Some(mut input) = input {
            // A child that stops reading says why through its status and output.
            let _ = input.write_all(&stdin).await;
        }
        Ok(())
    };
    let work = async {
        let ((), stdout, stderr, status) = tokio::try_join!(
            feed,
            read_at_most(stdout, max_output),
            read_at_most(stderr, max_output),
            async { child.wait().await.doing("wait for a child process") },
        )?;
        Ok(Output {
            status,
            stdout,
            stderr,
        })
    };
    tokio::time::timeout(timeout, work)
        .await
        .unwrap_or_else(|_| {
            Err(Error::new(
                ErrorKind::TimedOut,
                format!(
                    "the work was stopped after {}",
                    humantime::format_duration(timeout)
                ),
                "run it again; if it is always this slow, raise the time limit",
            ))
        })
}

async fn read_at_most(stream: Option<impl AsyncRead + Unpin>, most: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(stream) = stream {
        let mut stream = stream.take((most as u64).saturating_add(1));
        stream
            .read_to_end(&mut bytes)
            .await
            .doing("read a child's output")?;
    }
    if bytes.len() > most {
        return Err(Error::trouble(
            format!("a child process wrote more than {most} bytes and was stopped"),
            "run the same command in a terminal to see why it says so much",
        ));
    }
    Ok(bytes)
}
