//! What a script said, and how it ended.

use serde::{Deserialize, Serialize};

use crate::engine::ScriptNote;
use crate::sandbox::ScriptEnd;

const MAX_LINES_SHOWN: usize = 20;
const MAX_CHARS_SHOWN: usize = 300;

/// How programs say that they lack a file, a module, a right, a variable, a ref or the network.
const WITHHELD: [&str; 19] = [
    "Permission denied",
    "Operation not permitted",
    "Function not implemented",
    "ModuleNotFoundError",
    "No such file or directory: '{scripts}/",
    "No such file or directory: '/",
    "getpwuid()",
    "Could not resolve host",
    "failure in name resolution",
    "Name or service not known",
    "Network is unreachable",
    "Address family not supported",
    "command not found",
    ": not found",
    " is not set",
    "fatal: bad revision",
    "unknown revision or path",
    "fatal: invalid object name",
    "fatal: Not a valid object name",
];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ScriptOutput {
    pub name: String,
    pub ending: ScriptEnd,
    pub stdout: String,
    pub stderr: String,
}

impl ScriptOutput {
    pub fn passed(&self) -> bool {
        self.ending == ScriptEnd::Exit(0)
    }

    /// Python exits with 1 for a crash as for a refusal, so only its traceback tells them apart.
    pub fn crashed(&self) -> bool {
        let is_frame = |line: &str| line.starts_with("  File \"") && line.contains("\", line ");
        match self.ending {
            // A shell exits so when it cannot start a program.
            ScriptEnd::Signal(_) | ScriptEnd::Exit(126 | 127) => true,
            ScriptEnd::Exit(code) => code != 0 && self.stderr.lines().any(is_frame),
        }
    }

    /// The line in which it says that it failed for what the sandbox or this machine lacks. The
    /// nightly's runner may well have that, so such a failure says nothing of the set.
    pub fn what_was_withheld(&self) -> Option<&str> {
        let read_a_variable = self.stderr.contains("os.environ[");
        let asked_for_one = self.stderr.contains("getenv(") || self.stderr.contains("environ.get(");
        let says_so = |line: &&str| {
            WITHHELD.iter().any(|words| line.contains(words))
                || read_a_variable && line.starts_with("KeyError")
                || asked_for_one && line.contains("NoneType")
        };
        // A traceback indents the source that it quotes.
        let mut said = self.stderr.lines().filter(|line| !line.starts_with(' '));
        said.rfind(says_so).filter(|_| !self.passed()).map(clipped)
    }

    /// The lines that are not blank, those of standard error last.
    pub fn lines(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.stdout
            .lines()
            .chain(self.stderr.lines())
            .filter(|line| !line.trim().is_empty())
    }

    pub fn last_line(&self) -> &str {
        clipped(self.lines().next_back().unwrap_or_default().trim())
    }

    /// How it failed, in one clause.
    pub fn failure(&self) -> String {
        let how = match self.ending {
            ScriptEnd::Signal(signal) => format!("crashed with signal {signal}"),
            ScriptEnd::Exit(_) if self.crashed() => "crashed".into(),
            ScriptEnd::Exit(code) => format!("exited with status {code}"),
        };
        match self.last_line() {
            "" => format!("{} {how}", self.name),
            said => format!("{} {how}: {said}", self.name),
        }
    }

    /// `message`, with the end of the output.
    pub fn note(&self, message: String) -> ScriptNote {
        let mut output: Vec<_> = self
            .lines()
            .rev()
            .take(MAX_LINES_SHOWN)
            .map(|line| clipped(line).to_owned())
            .collect();
        output.reverse();
        ScriptNote {
            message,
            crashed: self.crashed(),
            output,
        }
    }
}

pub fn clipped(line: &str) -> &str {
    let end = line.char_indices().nth(MAX_CHARS_SHOWN);
    end.map_or(line, |(end, _)| &line[..end])
}
