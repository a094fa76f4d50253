//! Reads a command's output for proof that it did something.

use regex::{Regex, RegexBuilder};

use super::{Count, Failure, first_error};
use crate::error::{Error, Result};
use crate::sandbox::{BuildEnd, BuildOutput, BuildSandbox, Limit};

/// A finished command, with its output as plain text.
pub struct Transcript {
    /// Standard output, then standard error. Mixed in time they could split each other's lines.
    pub text: String,
    pub stdout: Vec<u8>,
    pub end: BuildEnd,
}

impl From<BuildOutput> for Transcript {
    fn from(ran: BuildOutput) -> Self {
        let plain = |bytes: &[u8]| {
            anstream::adapter::strip_str(&String::from_utf8_lossy(bytes)).to_string()
        };
        Self {
            text: format!("{}\n{}", plain(&ran.stdout).trim_end(), plain(&ran.stderr)),
            stdout: ran.stdout,
            end: ran.end,
        }
    }
}

impl Transcript {
    pub fn fail(&self, reason: impl ToString) -> Failure {
        first_error::explain(reason.to_string(), &self.text)
    }

    /// The failure that its end shows, whatever it printed.
    pub fn bad_end(&self) -> Option<Failure> {
        Some(match self.end {
            BuildEnd::Exited(0) => return None,
            BuildEnd::Exited(code) => self.fail(format!("exited with {code}")),
            BuildEnd::Over(Limit::Time) => self.fail("ran out of time"),
            BuildEnd::Over(Limit::Memory) => self.fail("used too much memory"),
            BuildEnd::Over(Limit::Disk) => self.fail("used too much disk space"),
            BuildEnd::Over(Limit::Output) => self.fail(format!(
                "wrote more than {} MiB",
                BuildSandbox::MAX_OUTPUT >> 20
            )),
            BuildEnd::Over(Limit::Processes) => self.fail("started too many processes"),
        })
    }

    /// What `pattern` counts, and the failure if the command or its count did not pass.
    pub fn counted(&self, pattern: &str) -> Result<(Option<Count>, Option<Failure>)> {
        let (count, fault) = count(&compile(pattern)?, &self.text);
        Ok((count, self.bad_end().or_else(|| Some(self.fail(fault?)))))
    }

    /// The same for a table, in which one `ok` row is enough: others may be skipped.
    pub fn rows(&self, rows: &str, ok: &str) -> Result<(Option<Count>, Option<Failure>)> {
        let (rows, ok) = (compile(rows)?, compile(ok)?);
        let rows: Vec<_> = self
            .text
            .lines()
            .filter(|line| rows.is_match(line))
            .collect();
        let count = Count {
            passed: rows.iter().filter(|row| ok.is_match(row)).count() as u64,
            total: rows.len() as u64,
        };
        let fault = match count {
            Count { total: 0, .. } => Some(NO_CASES.to_owned()),
            Count { passed: 0, total } => Some(format!("none of {total} rows is ok")),
            _ => None,
        };
        Ok((
            Some(count),
            self.bad_end().or_else(|| Some(self.fail(fault?))),
        ))
    }
}

const NO_CASES: &str = "ran no cases";

pub fn compile(pattern: &str) -> Result<Regex> {
    let regex = RegexBuilder::new(pattern)
        .multi_line(true)
        .crlf(true)
        .build();
    regex.map_err(|error| Error::input(error, "correct the pattern in the configuration"))
}

/// Adds up every match, so that a passing suite cannot hide a failing one.
fn count(pattern: &Regex, text: &str) -> (Option<Count>, Option<String>) {
    let mut sum = None;
    let mut all_passed = true;
    for found in pattern.captures_iter(text) {
        let number = |group: usize| found.get(group)?.as_str().parse::<u64>().ok();
        let (Some(passed), Some(total)) = (number(1), number(found.len() - 1)) else {
            return (None, Some("printed a count that is not a number".into()));
        };
        all_passed &= passed == total;
        let sum = sum.get_or_insert(Count {
            passed: 0,
            total: 0,
        });
        sum.passed = sum.passed.saturating_add(passed);
        sum.total = sum.total.saturating_add(total);
    }
    let fault = match sum {
        None => Some("printed no count".into()),
        Some(sum) if !all_passed => Some(format!("passed {sum}")),
        Some(Count { total: 0, .. }) => Some(NO_CASES.into()),
        Some(_) => None,
    };
    (sum, fault)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_passes_only_when_all_of_some_cases_did() {
        let fault = |pattern, text| count(&compile(pattern).unwrap(), text).1;
        let both = r"(\d+)/(\d+) passed";
        assert_eq!(fault(both, "0/0 passed\n3/3 passed"), None);
        assert_eq!(fault(both, "all good").unwrap(), "printed no count");
        assert_eq!(fault(both, "0/0 passed").unwrap(), NO_CASES);
        assert_eq!(fault(both, "1/2 passed\n3/3 passed").unwrap(), "passed 4/5");
        assert!(fault(both, "1/2 passed\n2/1 passed").is_some());
        assert!(fault(both, "99999999999999999999/99999999999999999999 passed").is_some());
        assert_eq!(fault(r"^ran (\d+)$", "x\nran 2\r\n"), None);
        assert_eq!(fault(r"ran (\d+)", "ran 0").unwrap(), NO_CASES);
    }
}
