//! Writing to standard output and standard error.

use std::io::Write;

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::error::{Error, IoContext, Result};
use crate::report::is_disruptive;

/// Writes a result. Colour codes are dropped unless a terminal shows them.
pub fn print(text: &str) -> Result<()> {
    let text = text.replace(|c| is_unsafe(c) && c != '\u{1b}', "\u{fffd}");
    write(anstream::stdout().lock(), text.as_bytes())
}

/// JSON that a terminal can show, and that reads back as the same value.
pub fn json(value: &impl Serialize) -> Result<String> {
    let mut escaped = String::new();
    for c in (serde_json::to_string_pretty(value).map_err(Error::bug)?).chars() {
        match is_unsafe(c) {
            true => escaped += &format!("\\u{:04x}", u32::from(c)),
            false => escaped.push(c),
        }
    }
    Ok(escaped + "\n")
}

/// Writes a file's contents unchanged.
pub fn print_bytes(bytes: &[u8]) -> Result<()> {
    write(std::io::stdout().lock(), bytes)
}

fn write(mut stdout: impl Write, bytes: &[u8]) -> Result<()> {
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        // `pinset sim | head` is not a failure.
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        written => written.doing("write to standard output"),
    }
}

/// How wide a table may be.
pub fn columns() -> usize {
    const WITHOUT_TERMINAL: usize = 120;
    let size = terminal_size::terminal_size_of(std::io::stdout());
    size.map_or(WITHOUT_TERMINAL, |(width, _)| width.0.into())
}

pub fn print_error(error: &Error) {
    let red = AnsiColor::Red.on_default().bold();
    let bold = Style::new().bold();
    // There is nowhere left to report a failure to write this.
    let _ = writeln!(
        anstream::stderr(),
        "{red}error:{red:#} {}\n{bold}hint:{bold:#} {}",
        plain(&error.cause),
        plain(&error.hint),
    );
}

/// Makes outside text unable to drive the terminal.
pub fn plain(text: &str) -> String {
    text.replace(is_unsafe, "\u{fffd}")
}

fn is_unsafe(c: char) -> bool {
    is_disruptive(c) && c != '\n' && c != '\t'
}
