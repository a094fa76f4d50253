//! `pinset add`

use crate::cli::connection::{ConnectionArgs, commit_of};
use crate::cli::list_args::ListArgs;
use crate::cli::working_set::CloneArgs;
use crate::cli::{Exit, terminal};
use crate::error::{Error, Result};
use crate::model::PinName;
use crate::pinfile::{MANIFEST_NAME, ManifestFile, Probe, PullLink};

#[derive(clap::Args)]
pub struct Args {
    /// The pull request: the URL of one of its commits, or any other URL of it, OWNER/REPO#N or '#N' for its head.
    /// For a git-aggregator file, also 'REMOTE REF'
    url: String,

    /// Skip the pin once its pull request is not open
    #[arg(long)]
    optional: bool,

    /// Put it before this pin instead of last
    #[arg(long, value_name = "PIN", conflicts_with = "after")]
    before: Option<String>,

    /// Put it after this pin instead of last
    #[arg(long, value_name = "PIN")]
    after: Option<String>,

    /// Make it the owner of this feature in the manifest
    #[arg(long, value_name = "NAME", conflicts_with = "unchecked")]
    feature: Option<String>,

    /// A check for that feature, like 'arch arch=llama'; repeatable
    #[arg(long, value_name = "KIND KEY=VALUE...", requires = "feature", value_parser = parse_check)]
    check: Vec<Probe>,

    /// Record in the manifest why it has no feature check
    #[arg(long, value_name = "REASON", value_parser = parse_reason)]
    unchecked: Option<String>,

    #[command(flatten)]
    lists: ListArgs,

    #[command(flatten)]
    clone: CloneArgs,

    #[command(flatten)]
    connection: ConnectionArgs,
}

pub fn run(args: Args) -> Result<Exit> {
    if let Some(mut lists) = args.clone.open_lists(&args.lists)? {
        if args.optional || args.feature.is_some() || args.unchecked.is_some() {
            let cause = "a git-aggregator list has no optional entries and no manifest";
            return Err(Error::input(
                cause,
                "leave out --optional, --feature and --unchecked",
            ));
        }
        let said = lists.add(&args.url, args.before.as_deref(), args.after.as_deref())?;
        lists.save()?;
        return terminal::print(&terminal::plain(&said)).map(|()| Exit::Passed);
    }
    let mut set = args.clone.open()?;
    let link = set.lookup().pull_request(&args.url)?;
    let name = link.name();
    let listed = set.files.pins.links().find(|entry| entry.same_pr(&link));
    let mut said = match listed {
        Some(entry) => args.already_listed(&link, entry)?,
        None => {
            let index = match (&args.before, &args.after) {
                (Some(pin), _) => set.find(pin)?.0,
                (_, Some(pin)) => set.find(pin)?.0 + 1,
                _ => set.files.pins.links().count(),
            };
            let commit = commit_of(&link, &args.connection)?;
            set.files
                .pins
                .insert(index, &link, commit, !args.optional)?;
            let which = link.commit.as_ref().map_or(", its head", |_| "");
            format!("Added {name} at {}{which}.\n", commit.short())
        }
    };
    said += &args.cover(set.files.manifest.as_mut(), &name)?;
    set.save()?;
    terminal::print(&terminal::plain(&said))?;
    Ok(Exit::Passed)
}

impl Args {
    /// Adding a pin again may settle its place in the manifest, and nothing else.
    fn already_listed(&self, link: &PullLink, entry: &PullLink) -> Result<String> {
        let (name, pinned) = (entry.name(), entry.commit.as_deref().unwrap_or(""));
        let there = format!("{name} is already in the set, at {pinned:.7}");
        match &link.commit {
            Some(other) if !link.is_at(pinned) => Err(Error::input(
                there,
                format!("to move it, run: pinset bump '{name}' {other}"),
            )),
            _ if self.before.is_some() || self.after.is_some() => Err(Error::input(
                there,
                format!("to change its place, run: pinset move '{name}' --before PIN"),
            )),
            _ if self.optional => Err(Error::input(
                there,
                r#"to make it optional, write its entry as {"url": "URL", "required": false}"#,
            )),
            _ => Ok(format!("{there}.\n")),
        }
    }

    /// Accounts for the pin in the manifest, and says how.
    fn cover(&self, file: Option<&mut ManifestFile>, pin: &PinName) -> Result<String> {
        match (file, &self.feature, &self.unchecked) {
            (None, None, None) => Ok(String::new()),
            (None, ..) => Err(Error::input(
                format!("there is no {MANIFEST_NAME} beside the pin file"),
                "leave out --feature and --unchecked, or create one that holds {}; the audit then wants every pin in it",
            )),
            (Some(file), Some(feature), _) => {
                let known = file.manifest.features.get(feature);
                if known.is_none() && self.check.is_empty() {
                    return Err(Error::input(
                        format!("the manifest has no feature {feature:?}"),
                        "say what proves it with --check 'KIND KEY=VALUE', or name one that it has",
                    ));
                }
                let taken_from = known
                    .and_then(|known| known.owner.as_ref())
                    .filter(|owner| *owner != pin)
                    .map_or_else(String::new, |owner| format!(", in place of {owner}"));
                file.give_feature(feature, pin, &self.check)?;
                Ok(format!("It owns the feature {feature}{taken_from}.\n"))
            }
            (Some(file), _, Some(reason)) => {
                file.excuse(pin, reason)?;
                Ok("The manifest lists it as unchecked.\n".into())
            }
            (Some(file), ..) if file.covers(pin) => Ok(String::new()),
            // A made-up reason would defeat the manifest, which is there to force this decision.
            (Some(_), ..) => Ok(format!(
                "The audit fails until {MANIFEST_NAME} accounts for it. Run this again with\n  \
                 --feature NAME --check 'KIND KEY=VALUE'\nor with\n  --unchecked 'REASON'\n"
            )),
        }
    }
}

fn parse_check(text: &str) -> Result<Probe, &'static str> {
    let parse = || {
        let mut words = shlex::split(text)?.into_iter();
        let kind = words.next().filter(|kind| !kind.contains('='))?;
        let values = words.map(|word| {
            let (key, value) = word.split_once('=')?;
            (!["", "kind"].contains(&key)).then(|| (key.to_owned(), value.to_owned()))
        });
        let values = values.collect::<Option<_>>()?;
        Some(Probe { kind, values })
    };
    parse().ok_or("write the kind and then each value, like 'backend-op op=ADD'")
}

fn parse_reason(text: &str) -> Result<String, &'static str> {
    match text.trim() {
        "" => Err("say why the pin has no feature check"),
        reason => Ok(reason.into()),
    }
}
