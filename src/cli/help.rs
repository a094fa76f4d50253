//! Lays out `--help`: the commands by job, an example first, and the shared flags in one place.

use clap::{Arg, Command};

/// The command whose help has the shared flags.
pub const FLAGS: &str = "flags";

const GROUPS: [(&str, &[&str]); 7] = [
    ("Every day", &["status", "sim", "fix"]),
    ("Check more", &["audit", "verify", "compare"]),
    (
        "Edit the set",
        &["add", "bump", "move", "swap", "drop", "repin"],
    ),
    ("Work with the merged tree", &["mix", "export", "resolve"]),
    ("Set up", &["init", "merge-driver", "completions"]),
    ("Run the App", &["setup", "doctor", "serve", "worker"]),
    ("Reference", &[FLAGS, "schema"]),
];

const CHECKING: &str = "`status` answers for the next nightly, `sim` tries the merges and says why they fail, and `audit` checks only the entries.";
const MENDING: &str = "`fix` mends a pin with you, `repin` makes only the merges that need no review, and `bump` points a pin at a commit that exists.";
const WRITING: &str = "`mix` writes a commit with its history, and `export` only the files.";

/// Each command's examples, and the line that tells it from those like it.
const EXAMPLES: [(&str, &str, &str); 23] = [
    ("status", "pinset status", CHECKING),
    ("sim", "pinset sim\npinset sim --pr 120", CHECKING),
    ("fix", "pinset fix\npinset fix --continue --push", MENDING),
    ("audit", "pinset audit --against origin/master", CHECKING),
    ("verify", "pinset verify --gate compile", ""),
    ("compare", "pinset compare --pr 120", ""),
    ("add", "pinset add ggml-org/llama.cpp#25731", ""),
    ("bump", "pinset bump '#70'", MENDING),
    ("move", "pinset move '#70' --before '#91'", ""),
    ("swap", "pinset swap '#70' '#121'", ""),
    ("drop", "pinset drop '#70'", ""),
    ("repin", "pinset repin --push", MENDING),
    ("mix", "pinset mix --worktree ../mixed", WRITING),
    ("export", "pinset export --out ../tree", WRITING),
    ("resolve", "pinset resolve b10369 my-branch", ""),
    ("init", "pinset init", ""),
    (
        "merge-driver",
        "pinset merge-driver base.json ours.json theirs.json",
        "",
    ),
    ("completions", "pinset completions bash", ""),
    ("setup", "pinset setup --url https://pinset.example", ""),
    ("doctor", "pinset doctor --repo OWNER/REPO", ""),
    ("serve", "pinset serve", ""),
    (
        "worker",
        "pinset worker --server https://pinset.example --have gpu",
        "",
    ),
    ("schema", "pinset schema config", ""),
];

pub fn laid_out(command: Command) -> Command {
    let shared = command
        .find_subcommand(FLAGS)
        .into_iter()
        .flat_map(Command::get_arguments);
    let shared: Vec<_> = shared.cloned().collect();
    let mut listing = String::new();
    for (heading, names) in GROUPS {
        let known = names
            .iter()
            .filter_map(|name| command.find_subcommand(name));
        let rows: String = known
            .map(|known| {
                format!(
                    "  {:<14}{}\n",
                    known.get_name(),
                    known.get_about().cloned().unwrap_or_default()
                )
            })
            .collect();
        if !rows.is_empty() {
            listing += &format!("{heading}:\n{rows}\n");
        }
    }
    command
        .help_template(format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{listing}Options:\n{{options}}{{after-help}}"))
        .mut_subcommands(|subcommand| with_example(subcommand, &shared))
}

fn with_example(command: Command, shared: &[Arg]) -> Command {
    let Some((_, example, difference)) = EXAMPLES
        .iter()
        .find(|(name, ..)| *name == command.get_name())
    else {
        return command;
    };
    let is_shared = |arg: &Arg| {
        shared
            .iter()
            .any(|other| other.get_id() == arg.get_id() && other.get_help() == arg.get_help())
    };
    let names = command
        .get_arguments()
        .filter(|arg| is_shared(arg) && !arg.is_hide_set());
    let names = names.filter_map(|arg| {
        arg.get_long()
            .map(|long| format!("--{long}"))
            .or(arg.get_short().map(|short| format!("-{short}")))
    });
    let names = names.collect::<Vec<_>>().join(" ");
    let ending = [
        (!names.is_empty())
            .then(|| format!("Shared flags, which `pinset {FLAGS}` describes: {names}")),
        (!difference.is_empty()).then(|| difference.to_string()),
        command.get_after_help().map(ToString::to_string),
    ];
    let ending = ending
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join("\n\n");
    let example = example.replace('\n', "\n  ");
    let command = command
        .help_template(format!("{{about}}\n\nExample:\n  {example}\n\n{{usage-heading}} {{usage}}\n\n{{all-args}}{{after-help}}"))
        .mut_args(|arg| if is_shared(&arg) { arg.hide(true) } else { arg });
    if ending.is_empty() {
        command
    } else {
        command.after_help(ending)
    }
}
