//! Why a pin is left or a push is refused, and what to do.

use super::files;
use crate::decide::{BaseMove, Obstacle};
use crate::model::{CommitId, Pin, PinName, TagName};
use crate::report::Text;

const CARRY: &str = "`pinset fix` carries the work in a new pull request of the fork";

impl Obstacle {
    /// `onto` is the aged tag.
    pub fn text(&self, onto: &TagName) -> Text {
        let for_a_person = |what: String, paths: &[String]| {
            let place = if paths.is_empty() { "" } else { " in " };
            Text::new(format!("{what}{place}"))
                .and(files(paths))
                .then(": run `pinset fix`")
        };
        Text::new(match self {
            Self::NoBranch => {
                format!("its pull request is not open, or its branch is gone: {CARRY}")
            }
            Self::StrangersBranch(repo) => format!(
                "someone else's branch, in {repo}: if you may push there, add `{}` to \
                 `repin.owners`; otherwise ask its author, or {CARRY}",
                repo.owner()
            ),
            Self::OutOfReach(repo) => format!(
                "its branch is in {repo}, and the App writes only to the fork: use the commands, \
                 with your own credentials, or have `/pinset fix` carry it"
            ),
            Self::DefaultBranch => {
                "it comes from the fork's default branch: move the work to a branch of its own"
                    .into()
            }
            Self::HeadMoved => {
                "its head has moved: review the new commits, then run `pinset bump`".into()
            }
            Self::CarriedAlready(carry) => format!(
                "{carry} carries it already, with another mend: review that one, or close it to push yours"
            ),
            Self::NeedsRecut => format!("it needs a recut on {onto}: {CARRY}"),
            Self::Waits(tag) => format!("its repin is pushed, and waits for {tag} to age"),
            Self::Conflict(paths) => {
                return for_a_person(format!("a real conflict with {onto}"), paths);
            }
            Self::ConflictWith(other, paths) => {
                return for_a_person(format!("a real conflict with {other}"), paths);
            }
            Self::NeedsReview(paths) => {
                return for_a_person(
                    "the nightly's own merge loses work or is in doubt".into(),
                    paths,
                );
            }
            Self::NeedsAnotherStep => {
                "no merge would mend it: follow the plan of `pinset sim`".into()
            }
            Self::Unaged(tag) => {
                format!("it breaks on {tag}, which has not aged, and merging {onto} does not help")
            }
            Self::NoCure => format!("it would still fail with {onto} merged in: see `pinset sim`"),
            Self::WouldBreak(other) => {
                format!("changing it would break {other}: `pinset fix` mends the two together")
            }
            Self::WouldBeFlagged(path) => {
                return Text::new("changing it would fail a merge check in ").and(Text::code(path));
            }
            Self::DoesNotCompile(compiled) => {
                let errors = Text::list(compiled.fault_texts().into_iter(), 3);
                let text = Text::new(format!("it does not compile on {onto}: ")).and(errors);
                return text.then("; run `pinset fix`");
            }
            Self::WaitsFor(parent) => format!("it stands on {parent}, which must be mended first"),
            Self::Withdrawn(tag) => {
                format!("it merges {tag}, which is no release of upstream now: mend the pin again")
            }
            Self::Unlisted(other) => format!(
                "it would ship {other}, which the default branch does not list: list that pin after \
                 this one, and mend it there"
            ),
            Self::OpenUpstream(other) => format!(
                "the work of {other} would show in its pull request, which is open upstream: {CARRY}"
            ),
            Self::WouldSwallow(other) => format!(
                "the pull request of {other} targets its branch, and would lose its pinned commit: \
                 give that one another base"
            ),
            Self::PushRefused(words) if words.contains("`workflow` scope") => format!(
                "GitHub refused the push: {words:.300}; run `gh auth refresh -s workflow`, or push over SSH"
            ),
            Self::PushRefused(words) => format!("GitHub refused the push: {words:.300}"),
        })
    }
}

impl BaseMove {
    pub fn text(&self) -> Text {
        match self {
            Self::Moved(branch) => Text::new("its base is now ").and(Text::code(branch)),
            Self::Failed(why) => Text::new(format!(
                "its base could not be moved, so its diff shows upstream's work too: {why:.300}"
            )),
        }
    }
}

pub fn pushed_text(
    pin: &PinName,
    commit: CommitId,
    base: Option<&BaseMove>,
    carry: Option<&Pin>,
) -> Text {
    let pushed = Text::new(match carry {
        Some(carry) => format!(
            "Pushed `{commit:.7}` to {}, which carries {pin}",
            carry.name()
        ),
        None => format!("Pushed `{commit:.7}` to {pin}"),
    });
    Text::join([pushed].into_iter().chain(base.map(BaseMove::text)), "; ").then(".")
}

pub fn unmirrored_text(pin: &PinName, reason: &str) -> Text {
    Text::new(format!("{pin} is not mirrored: {reason:.400}"))
}
