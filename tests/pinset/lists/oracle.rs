//! pinset against the real git-aggregator, on generated histories and files.

use std::ops::Range;
use std::path::Path;

use fastrand::Rng;
use serde_json::Value;

use crate::support::aggregator::gitaggregate;
use crate::support::{GitHub, Hosted, Oid, Repo};

const FILES: [&str; 4] = ["a.py", "b.py", "views/c.xml", "views/d.xml"];
const LISTS: usize = 6;

fn seeds() -> Range<u64> {
    let range = std::env::var("PINSET_TEST_LISTS").unwrap_or("0..6".into());
    let (first, end) = range.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

/// Lines repeat, so that diffs are ambiguous.
fn line(rng: &mut Rng) -> String {
    match rng.u8(..3) {
        0 => ["", "    pass", "</field>"][rng.usize(..3)].into(),
        _ => format!("value_{} = {}", rng.u32(..), rng.u8(..)),
    }
}

/// One random commit on top of `parent`.
fn edit(rng: &mut Rng, repo: &Hosted, branch: &str, parent: Oid) -> Oid {
    let (change, path) = (
        repo.branch_off(branch, parent),
        FILES[rng.usize(..FILES.len())],
    );
    let change = match (repo.read(parent, path), rng.u8(..14)) {
        (None, _) | (_, 0 | 1) => change.write(&format!("views/new{}.xml", rng.u8(..4)), line(rng)),
        (_, 2) => change.remove(path),
        (_, 3) => change.rename(path, &format!("moved/{}", rng.u8(..))),
        (Some(text), kind) => {
            let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
            let at = rng.usize(..lines.len());
            match kind {
                4 | 5 => lines.push(line(rng)),
                6 | 7 => lines.insert(at, line(rng)),
                8 => drop(lines.remove(at)),
                _ => lines[at] = line(rng),
            }
            change.write(path, lines.join("\n") + "\n")
        }
    };
    change.commit(&format!("Edit {}", rng.u32(..)))
}

/// Gives the bases and the merges that a list may name, each as a remote and a ref.
fn history(rng: &mut Rng, up: &Hosted, github: &GitHub) -> [Vec<(&'static str, String)>; 2] {
    let start = FILES.iter().fold(up.on("master"), |change, path| {
        change.write(path, (0..16).map(|_| line(rng) + "\n").collect::<String>())
    });
    let mut trunk = vec![start.commit("Start")];
    let ours = up.fork("acme/web");
    let (mut merges, mut heads) = (Vec::new(), Vec::new());
    for number in 1..=10 {
        let tip = *trunk.last().unwrap();
        let footing = if heads.is_empty() || rng.u8(..4) > 0 {
            &trunk
        } else {
            &heads
        };
        let (branch, mut head) = (
            format!("topic-{number}"),
            footing[rng.usize(..footing.len())],
        );
        for _ in 0..rng.u8(1..3) {
            head = edit(rng, up, &branch, head);
        }
        heads.push(head);
        merges.push(match rng.u8(..6) {
            0 => ("up", head.to_string()),
            1 => {
                ours.branch(&branch, head);
                ("us", branch)
            }
            2 => {
                // A tag outranks a branch of its name.
                up.branch(&branch, tip);
                up.git(&[
                    "tag",
                    "--annotate",
                    "--message",
                    "A tag",
                    &branch,
                    &head.to_string(),
                ]);
                ("up", branch)
            }
            _ => {
                up.set_ref(&format!("refs/pull/{number}/head"), head);
                ("up", format!("refs/pull/{number}/head"))
            }
        });
        let mut merging = up.git_command();
        merging.args([
            "merge-tree",
            "--write-tree",
            &tip.to_string(),
            &head.to_string(),
        ]);
        let merged = merging.output().unwrap();
        let tree = String::from_utf8(merged.stdout).unwrap();
        let (tip_id, head_id) = (tip.to_string(), head.to_string());
        let squash = ["commit-tree", tree.trim(), "-m", "Take it", "-p", &tip_id];
        trunk.push(match (merged.status.success(), rng.u8(..6)) {
            (true, 0) => up.rev(up.git(&squash).trim()),
            (true, 1) => up.rev(up.git(&[&squash[..], &["-p", &head_id]].concat()).trim()),
            (_, 2 | 3) => edit(rng, up, "16.0", tip),
            _ => tip,
        });
    }
    up.branch("16.0", trunk[10]);
    up.tag("v1", trunk[3]);
    up.tag("both", trunk[2]);
    up.branch("both", trunk[8]);
    up.orphan("unrelated")
        .write("other", "other\n")
        .commit("Another history");
    merges.extend(
        [
            ("up", "unrelated".into()),
            ("up", "refs/pull/99/head".into()),
        ]
        .into_iter()
        .filter(|_| rng.u8(..3) == 0),
    );
    github.take_events();
    let bases = [
        "16.0".into(),
        "$VERSION".into(),
        "${VERSION}".into(),
        "v1".into(),
        trunk[6].to_string(),
        format!("{:.10}", trunk[6].to_string()),
        "refs/tags/v1".into(),
        "both".into(),
    ];
    [bases.map(|base| ("up", base)).into(), merges]
}

/// A command that applies the last commit of a topic. Its patch is written into `folder`.
fn command(rng: &mut Rng, up: &Hosted, folder: &Path) -> String {
    let topic = format!("topic-{}", rng.u8(1..=10));
    let commit = up.rev(&topic).to_string();
    let file = folder.join(format!("{topic}.patch"));
    up.git(&[
        "format-patch",
        "-1",
        &commit,
        &format!("--output={}", file.display()),
    ]);
    match rng.u8(..5) {
        0 => format!("git am ../{topic}.patch"),
        1 => format!("cat ../{topic}.pat* | git am --signoff"),
        2 => format!("git apply --index ../{topic}.patch && git config user.name Test"),
        3 => format!("git fetch up {topic} && git cherry-pick {commit:.12}"),
        _ => format!("git fetch up {commit} && git cherry-pick FETCH_HEAD"),
    }
}

fn file(
    rng: &mut Rng,
    [bases, merges]: &[Vec<(&str, String)>; 2],
    mut command: impl FnMut(&mut Rng) -> String,
) -> String {
    let mut text = String::new();
    for list in 0..LISTS {
        text += &format!("./list{list}:\n  # List {list}\n");
        text += match (list, rng.bool()) {
            (0, _) => {
                "  <<: &common\n    remotes: &remotes\n      up: https://github.com/vendor/web.git\n      us: git@github.com:acme/web.git\n      gone: https://github.com/acme/gone.git\n"
            }
            (_, true) => "  remotes: *remotes\n",
            (_, false) => "  <<: *common\n",
        };
        let mut chosen = vec![&bases[rng.usize(..bases.len())]];
        // These can be had only from a whole clone of their own remote.
        let needs_clone = chosen[0].1 == "both" || chosen[0].1.len() == 10;
        text += match rng.u8(..16) {
            kind if needs_clone && kind < 8 => "  target: up built\n  fetch_all: true\n",
            _ if needs_clone => {
                ["", "  target: up built\n"][usize::from(chosen[0].1 == "both" && rng.bool())]
            }
            0 => "  target: gone built\n",
            1..=4 => "  target: us built\n",
            5..=8 => "  target: up 16.0\n",
            _ => "",
        };
        let is_shallow = !needs_clone && rng.u8(..5) < 2;
        if is_shallow {
            text += &format!(
                "  defaults: {{depth: {}}}\n",
                ["1", "2", "3", "4", "6", "9", "false"][rng.usize(..7)]
            );
        }
        if rng.u8(..3) == 0 {
            text += &format!("  shell_command_after:\n    - {}\n", command(rng));
        }
        for _ in 0..rng.usize(..5) {
            chosen.push(&merges[rng.usize(..merges.len())]);
        }
        let entries = Vec::from_iter(chosen.iter().map(|(remote, name)| match rng.u8(..4) {
            0 if is_shallow => format!(
                "{{remote: {remote}, ref: \"{name}\", depth: {}}}",
                rng.u8(1..8)
            ),
            0 => format!("{{remote: {remote}, ref: \"{name}\"}}"),
            2 if name.starts_with("refs/pull/") => format!("{remote} {name}:pulled{}", rng.u32(..)),
            1 => format!("\"{remote} {name}\""),
            _ => format!("{remote} {name}"),
        }));
        text += &match rng.u8(..3) {
            0 => format!("  merges: [{}]\n", entries.join(", ")),
            _ => format!("  merges:\n    - {} # The last\n", entries.join("\n    - ")),
        };
    }
    if rng.u8(..12) == 0 {
        text += "# ${VERSION} costs 5$\n";
    }
    if rng.bool() {
        text
    } else {
        text.replace('\n', "\r\n")
    }
}

#[test]
#[ignore = "needs git-aggregator"]
fn verdicts_and_trees_are_git_aggregators() {
    let (mut built, mut conflicts, mut unreadable) = (0, 0, 0);
    let mut by_rule = std::collections::BTreeMap::new();
    for seed in seeds() {
        let (github, mut rng) = (GitHub::start(), Rng::with_seed(seed));
        let up = github.repo("vendor/web");
        let refs = history(&mut rng, &up, &github);
        let pinset = github.pinset().env("VERSION", "16.0");
        let text = file(&mut rng, &refs, |rng| command(rng, &up, pinset.home()));
        // Without a variable, nothing tells pinset that the file is expanded.
        let text = text + "./last:\n  <<: *common\n  merges: [up $VERSION]\n";
        let path = pinset.home().join("repos.yaml");
        std::fs::write(&path, &text).unwrap();
        let report = pinset
            .run(&["sim", "--set", "repos.yaml", "--format", "json"])
            .json();
        assert_eq!(report["lists"].as_array().unwrap().len(), LISTS + 1);

        for list in report["lists"].as_array().unwrap() {
            let name = list["name"].as_str().unwrap();
            let mut oracle = gitaggregate(&github, &path, pinset.home());
            let output = oracle
                .env("VERSION", "16.0")
                .args(["--dirmatch", name])
                .output()
                .unwrap();
            let context = format!("seed {seed}, {name}\n{text}\n{list:#}\n{output:?}");
            assert_eq!(list["ok"], output.status.success(), "{context}");
            let (folder, tag) = (Repo::at(&pinset.home().join(name)), &list["tags"][0]);
            if output.status.success() {
                assert_eq!(tag["tree"], folder.git(&["write-tree"]).trim(), "{context}");
                built += 1;
            } else if let Some(row) = list["audit"]
                .as_array()
                .unwrap()
                .iter()
                .find(|row| row["level"] == "error")
            {
                *by_rule.entry(row["rule"].to_string()).or_insert(0) += 1;
            } else if list["problem"].is_null() {
                // It stopped at the first entry that pinset refuses, in the same files.
                let mut pins = tag["pins"].as_array().unwrap().iter();
                let first = pins.find(|pin| pin["merge"] == "refused").unwrap();
                assert_eq!(
                    first["sha"],
                    folder.rev("FETCH_HEAD").to_string(),
                    "{context}"
                );
                let files = first["conflicts"].as_array().unwrap().iter();
                let unmerged = folder.git(&["diff", "--name-only", "--diff-filter=U"]);
                let files =
                    Vec::from_iter(files.map(|file| &file["path"]).filter_map(Value::as_str));
                assert_eq!(files, Vec::from_iter(unmerged.lines()), "{context}");
                conflicts += 1;
            } else {
                unreadable += 1;
            }
        }
        let mirror = pinset
            .cache()
            .join("mirrors")
            .read_dir()
            .unwrap()
            .next()
            .unwrap()
            .unwrap();
        let whole = Repo::at(&mirror.path()).git(&["for-each-ref"]);
        assert_eq!(whole, "", "seed {seed} fetched a whole history");
    }
    println!(
        "{built} lists built, {conflicts} refused, {unreadable} with a missing ref, {by_rule:?}"
    );
    assert!(built > 0 && conflicts > 0);
}
