//! Finding `/pinset` commands in a comment.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::{Error, Result};
use crate::model::{CommitId, PrNumber};

const WORD: &str = "/pinset";
const MAX_COMMANDS: usize = 5;
const MAX_OTHER_PULLS: usize = 10;
const LONGEST_LINE: usize = 500;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Command {
    /// `/pinset sim` with no option: run the required check again.
    Recheck(NamedHead),
    /// `/pinset sim` with options, which is answered in a comment of its own.
    Sim {
        tags: Option<String>,
        with: Vec<PrNumber>,
    },
    Audit,
    Verify(NamedHead),
    Compare(NamedHead),
    Repin,
    /// Show the proposals for this pin, or for all.
    Fix(Option<String>),
    /// `/pinset fix --accept`, or `--carry`. The proposal says where its commit goes.
    Accept(CommitId),
    Help,
    /// Addressed to pinset, but not understood.
    Invalid(Error),
}

/// The head that a command's author has read: its id in lower case, or the start of that.
pub type NamedHead = Option<String>;

/// Stays the same while only the prose around the commands is edited.
pub fn digest(body: &str) -> String {
    hex::encode(Sha256::digest(format!("{:?}", commands(body))))
}

/// The commands in a comment, each once. Only a line that starts with `/pinset`, in a plain
/// paragraph, is one: quoting, showing or mentioning a command does not run it.
pub fn commands(body: &str) -> Vec<Command> {
    if !body.contains(WORD) {
        return Vec::new();
    }
    let mut commands = Vec::new();
    for line in prose_lines(body) {
        let mut words = line.split_whitespace();
        if words.next() != Some(WORD) {
            continue;
        }
        let command = match line.len() {
            0..=LONGEST_LINE => parse(words).unwrap_or_else(Command::Invalid),
            _ => Command::Invalid(invalid("the command is too long")),
        };
        if commands.len() < MAX_COMMANDS && !commands.contains(&command) {
            commands.push(command);
        }
    }
    commands
}

/// The source lines that begin with plain text in a top-level paragraph.
fn prose_lines(body: &str) -> Vec<&str> {
    let mut lines = Vec::new();
    let (mut depth, mut quoting_html, mut at_line_start) = (0_usize, 0_usize, false);
    let extensions = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    for (event, range) in Parser::new_ext(body, extensions).into_offset_iter() {
        let starts_line = std::mem::take(&mut at_line_start);
        match event {
            Event::Start(tag) => {
                at_line_start = depth == 0 && tag == Tag::Paragraph;
                depth += 1;
            }
            Event::End(_) => depth = depth.saturating_sub(1),
            Event::SoftBreak | Event::HardBreak => at_line_start = depth == 1,
            Event::Html(html) | Event::InlineHtml(html) => {
                let html = html.to_ascii_lowercase();
                for name in ["blockquote", "code", "pre"] {
                    quoting_html += html.matches(&format!("<{name}")).count();
                    let closed = html.matches(&format!("</{name}")).count();
                    quoting_html = quoting_html.saturating_sub(closed);
                }
            }
            Event::Text(_) if starts_line && quoting_html == 0 => {
                let escaped = body.get(..range.start).is_some_and(|s| s.ends_with('\\'));
                let rest = body.get(range.start..).filter(|_| !escaped);
                lines.extend(rest.and_then(|rest| rest.split(['\n', '\r']).next()));
            }
            _ => {}
        }
    }
    lines
}

fn is_commit(word: &&str) -> bool {
    (7..=40).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn parse<'a>(words: impl Iterator<Item = &'a str>) -> Result<Command> {
    let mut words = words.peekable();
    let name = words.next().unwrap_or("help");
    let command = match name {
        "sim" if words.peek().is_some_and(is_commit) => {
            Command::Recheck(words.next().map(str::to_lowercase))
        }
        "sim" => return parse_sim(words),
        "fix" => return parse_fix(words),
        "audit" => Command::Audit,
        "verify" => Command::Verify(words.next_if(is_commit).map(str::to_lowercase)),
        "compare" => Command::Compare(words.next_if(is_commit).map(str::to_lowercase)),
        "repin" => Command::Repin,
        "help" => Command::Help,
        _ => return Err(invalid(format!("there is no command {name:?}"))),
    };
    match words.next() {
        Some(word) => Err(invalid(format!(
            "{name} takes no options, but got {word:?}"
        ))),
        None => Ok(command),
    }
}

fn parse_sim<'a>(mut words: impl Iterator<Item = &'a str>) -> Result<Command> {
    let (mut tags, mut with) = (None, Vec::new());
    while let Some(word) = words.next() {
        let (option, attached) = match word.split_once('=') {
            Some((option, value)) => (option, Some(value)),
            None => (word, None),
        };
        let mut value = || {
            let value = attached.or_else(|| words.next()).filter(|v| !v.is_empty());
            value.ok_or_else(|| invalid(format!("{option} needs a value")))
        };
        match option_name(option) {
            Some("tags") if tags.is_some() => return Err(invalid("--tags is given twice")),
            Some("tags") => tags = Some(value()?.to_owned()),
            Some("with") => {
                let number = value()?.parse()?;
                if !with.contains(&number) {
                    with.push(number);
                }
            }
            _ => return Err(invalid(format!("sim has no option {word:?}"))),
        }
    }
    if with.len() > MAX_OTHER_PULLS {
        let cause = format!("--with can name at most {MAX_OTHER_PULLS} pull requests");
        return Err(invalid(cause));
    }
    Ok(match (&tags, with.is_empty()) {
        (None, true) => Command::Recheck(None),
        _ => Command::Sim { tags, with },
    })
}

fn parse_fix<'a>(words: impl Iterator<Item = &'a str>) -> Result<Command> {
    let words: Vec<_> = words.flat_map(|word| word.splitn(2, '=')).collect();
    match words[..] {
        [] => Ok(Command::Fix(None)),
        // Reports print a pin in quotes, for a shell.
        [pin] if option_name(pin).is_none() => Ok(Command::Fix(Some(
            pin.trim_matches(['\'', '"', '`']).into(),
        ))),
        [option, id] if matches!(option_name(option), Some("accept" | "carry")) => {
            id.parse().map(Command::Accept).map_err(|_| {
                let cause = format!("{id:?} is not a proposal's id");
                Error::input(cause, "copy the whole command from the proposal")
            })
        }
        _ => Err(invalid("fix takes one pin, or --accept and one id")),
    }
}

fn option_name(word: &str) -> Option<&str> {
    // Phones turn two hyphens into a dash.
    word.strip_prefix("--")
        .or_else(|| word.strip_prefix(['–', '—']))
}

fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::input(cause, "comment `/pinset help` to see the commands")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn commands_start_a_line_of_prose() {
        for body in [
            "/pinset sim",
            "  /pinset  sim  ",
            "Thanks.\r\n/pinset sim\r\nMore text",
            "> /pinset audit\n\n/pinset sim",
            "```\n/pinset audit\n```\n/pinset sim\n/pinset sim",
            "<code>x</code>\n/pinset sim",
        ] {
            assert_eq!(commands(body), [Command::Recheck(None)], "{body:?}");
        }
    }

    #[test]
    fn talking_about_a_command_does_not_run_it() {
        for body in [
            "try /pinset sim",
            "**now** /pinset sim",
            "`/pinset sim`",
            "`a\n/pinset sim\nb`",
            "    /pinset sim",
            "~~~\n/pinset sim",
            "> /pinset sim",
            "> quoted\n/pinset sim",
            "- /pinset sim",
            "<!--\n/pinset sim\n-->",
            "<blockquote>\n\n/pinset sim\n\n</blockquote>",
            "see <code>\n/pinset sim\n</code>",
            "\\/pinset sim",
            "/pinsets sim",
        ] {
            assert_eq!(commands(body), [], "{body:?}");
        }
    }

    #[test]
    fn sim_takes_tags_and_other_pull_requests() {
        assert_eq!(
            commands("/pinset sim --with #333 —with 331 --with=333 --tags aged,b1_2..b3_"),
            [Command::Sim {
                tags: Some("aged,b1_2..b3_".into()),
                with: vec![PrNumber(333), PrNumber(331)],
            }]
        );
    }

    #[test]
    fn no_comment_names_a_file_a_preset_or_a_repository() {
        for rest in [
            "sim --set x.json",
            "sim --preset=other",
            "sim --repo a/b",
            "sim --with a/b#1",
            "sim --tags",
            "verify --config x",
            "simulate",
            "verify master",
            "sim 1234567 --tags aged",
            "fix --set x.json",
            "fix --accept",
            "fix --accept master",
            "fix #1 #2",
        ] {
            let found = commands(&format!("/pinset {rest}"));
            assert!(matches!(found[..], [Command::Invalid(_)]), "{rest}");
        }
    }

    fn markdown() -> impl Strategy<Value = String> {
        let piece = "/pinset|/pinset sim| --with| --tags| #[0-9]{1,11}|\n|\n\n|\r\n|```|`|> |    \
                     |<!--|-->|<pre>|\\||\\*|\\[|\\]|\\\\|\\PC{0,4}";
        let piece = proptest::string::string_regex(piece).unwrap();
        proptest::collection::vec(piece, 0..30).prop_map(|pieces| pieces.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn each_command_has_a_line_of_its_own(body in markdown()) {
            let lines = body.lines().filter(|line| line.trim_start().starts_with(WORD));
            prop_assert!(commands(&body).len() <= lines.count().min(MAX_COMMANDS));
        }

        #[test]
        fn quoted_or_fenced_text_holds_no_command(body in markdown()) {
            let quoted: String = body.lines().map(|line| format!("> {line}\n")).collect();
            prop_assert_eq!(commands(&quoted), []);
            prop_assert_eq!(commands(&format!("~~~~~~~~~\n{body}\n~~~~~~~~~")), []);
        }
    }
}
