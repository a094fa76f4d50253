//! On generated histories the loop agrees with itself without shortcuts, and with a real
//! `git merge` in a work tree. `PINSET_TEST_HISTORIES=FIRST..END` chooses other seeds.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde_json::Value;

use super::histories::generate;
use super::lab::without_time;
use crate::support::{Oid, Repo};

pub fn seeds(default: Range<u64>) -> Range<u64> {
    let Ok(chosen) = std::env::var("PINSET_TEST_HISTORIES") else {
        return default;
    };
    let (first, end) = chosen.split_once("..").expect("write FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

#[derive(Default)]
struct Tally(BTreeMap<String, usize>);

impl Tally {
    fn add(&mut self, tag: &Value) {
        for pin in tag["pins"].as_array().unwrap() {
            *self
                .0
                .entry(pin["merge"].as_str().unwrap().into())
                .or_default() += 1;
        }
    }

    fn assert_varied(&self) {
        println!("{:?}", self.0);
        assert_eq!(
            self.0.keys().collect::<Vec<_>>(),
            ["additive", "clean", "refused"]
        );
    }
}

#[test]
fn shortcuts_change_no_result() {
    let mut tally = Tally::default();
    for seed in seeds(0..30) {
        let (lab, pins) = generate(seed);
        let report =
            |flags: &[&str]| lab.run("sim", &pins, &[flags, &["--format", "json"]].concat());
        let plain = report(&["--tags", "b0,b1,b2", "--no-shortcuts"]);
        // git itself aborts on a very few of these renames, and then there is nothing to compare.
        if plain.stderr.contains("merge-ort.c") {
            println!("seed {seed}: {}", plain.expect(2).stderr);
            continue;
        }
        let plain = without_time(plain);
        // The tags are worked out together, and then meet a cache that one of them has filled.
        let together = without_time(report(&["--tags", "b0,b1,b2"]));
        assert_eq!(together, plain, "seed {seed}");
        std::fs::remove_dir_all(lab.pinset.cache().join("results")).unwrap();
        let alone = without_time(report(&["--tags", "b1"]))["tags"][0].take();
        let quick = without_time(report(&["--tags", "b0,b1,b2"]));
        assert_eq!((&alone, &quick), (&plain["tags"][1], &plain), "seed {seed}");
        quick["tags"]
            .as_array()
            .unwrap()
            .iter()
            .for_each(|tag| tally.add(tag));
    }
    tally.assert_varied();
}

#[test]
fn the_loop_agrees_with_git_merge_in_a_work_tree() {
    let mut tally = Tally::default();
    for seed in seeds(100..130) {
        let (lab, pins) = generate(seed);
        let tag = lab.timeless(&pins, &["--tags", "b2", "--no-blame"])["tags"][0].take();
        lab.repo.git(&["checkout", "--quiet", "--detach", "b2"]);
        for (&pin, predicted) in pins.iter().zip(tag["pins"].as_array().unwrap()) {
            let Some((merge, files)) = merge_in_work_tree(&lab.repo, pin) else {
                break;
            };
            let conflicts = predicted["conflicts"].as_array().unwrap();
            let predicted_files = conflicts
                .iter()
                .map(|conflict| conflict["path"].as_str().unwrap().into())
                .collect();
            assert_eq!(
                (predicted["merge"].as_str().unwrap(), predicted_files),
                (merge, files),
                "seed {seed}, {pin}"
            );
            if pin == *pins.last().unwrap()
                && predicted == tag["pins"].as_array().unwrap().last().unwrap()
            {
                assert_eq!(
                    tag["tree"],
                    lab.repo.tree("HEAD").to_string(),
                    "seed {seed}"
                );
                tally.add(&tag);
            }
        }
    }
    tally.assert_varied();
}

/// One step of the nightly. `None` if git would not start: an attribute can make a freshly
/// checked-out file look edited, which is no property of the merge.
fn merge_in_work_tree(repo: &Repo, pin: Oid) -> Option<(&'static str, BTreeSet<String>)> {
    let merge = [
        "-c",
        "merge.conflictStyle=diff3",
        "merge",
        "--no-ff",
        "--no-edit",
        &pin.to_string(),
    ];
    if repo
        .git_command()
        .args(merge)
        .output()
        .unwrap()
        .status
        .success()
    {
        return Some(("clean", BTreeSet::new()));
    }
    repo.find("MERGE_HEAD")?;
    let unmerged = repo.git(&["ls-files", "--unmerged"]);
    let files: BTreeSet<String> = unmerged
        .lines()
        .map(|line| line.split_once('\t').unwrap().1.into())
        .collect();
    let resolved = |path: &String| {
        Some((
            path.clone(),
            keep_both(&std::fs::read_to_string(repo.path().join(path)).ok()?)?,
        ))
    };
    match files.iter().map(resolved).collect::<Option<Vec<_>>>() {
        Some(all) if !all.is_empty() => {
            for (path, text) in all {
                repo.write(&path, text);
                repo.git(&["add", &path]);
            }
            repo.git(&["commit", "--no-edit"]);
            Some(("additive", files))
        }
        _ => {
            repo.git(&["reset", "--hard"]);
            Some(("refused", files))
        }
    }
}

/// The resolver again, for files with no scaffolding or labels.
fn keep_both(text: &str) -> Option<String> {
    let hunk = regex::Regex::new(
        r"(?ms)^<{7} [^\n]*\n(.*?)^\|{7} [^\n]*\n(.*?)^={7}\r?\n(.*?)^>{7} [^\n]*\n",
    )
    .unwrap();
    let mut settled = hunk.is_match(text);
    let resolved = hunk.replace_all(text, |sides: &regex::Captures| {
        let (ours, base, theirs) = (&sides[1], &sides[2], &sides[3]);
        let shared = ours
            .lines()
            .any(|line| theirs.lines().any(|other| other.trim() == line.trim()));
        settled &= base.is_empty()
            && !ours.is_empty()
            && !theirs.is_empty()
            && (ours == theirs || !shared);
        if ours == theirs {
            ours.into()
        } else {
            format!("{theirs}{ours}")
        }
    });
    settled.then(|| resolved.into())
}
