//! `merge-driver`, run by real git.

use std::process::Output;

use crate::support::Repo;
use crate::support::binary::program;

/// Pull request numbers, each with the digit that its commit is made of.
fn set(pins: &[(u32, char)]) -> String {
    let url = |(number, digit): &(u32, char)| {
        let commit = digit.to_string().repeat(40);
        format!("https://github.com/acme/engine/pull/{number}/commits/{commit}")
    };
    let urls: Vec<_> = pins.iter().map(url).collect();
    format!("{:#}\n", serde_json::json!({ "prs": urls }))
}

fn diverged(base: Option<&str>, ours: &str, theirs: &str) -> Repo {
    let repo = Repo::new();
    let start = base.map_or(("README.md", ""), |text| ("pr-set.json", text));
    repo.commit("master", "Start", &[start]);
    repo.commit("theirs", "Edit", &[("pr-set.json", theirs)]);
    repo.commit("master", "Edit too", &[("pr-set.json", ours)]);
    repo
}

fn merge(repo: &Repo) -> Output {
    let merge = ["merge", "--no-edit", "theirs"];
    repo.git_command().args(merge).output().unwrap()
}

fn merge_with_driver(repo: &Repo) -> Output {
    let driver = format!("'{}' merge-driver %O %A %B", program().display());
    repo.git(&["config", "merge.pinset.driver", &driver]);
    repo.write(".git/info/attributes", "pr-set.json merge=pinset\n");
    merge(repo)
}

#[test]
fn two_repins_on_adjacent_lines_merge() {
    let base = set(&[(1, 'a'), (2, 'b')]);
    let repo = diverged(
        Some(&base),
        &set(&[(1, 'c'), (2, 'b')]),
        &set(&[(1, 'a'), (2, 'd')]),
    );
    assert!(!merge(&repo).status.success(), "git alone should conflict");
    repo.git(&["merge", "--abort"]);

    assert!(merge_with_driver(&repo).status.success());
    assert_eq!(
        repo.read("master", "pr-set.json"),
        Some(set(&[(1, 'c'), (2, 'd')]))
    );
}

#[test]
fn a_guess_or_an_unreadable_side_leaves_a_conflict() {
    let (base, ours) = (set(&[(1, 'a')]), set(&[(1, 'a'), (2, 'b')]));
    for (theirs, why) in [
        (
            set(&[(1, 'a'), (3, 'c')]),
            "acme#2 and acme#3 are added at the same place",
        ),
        ("{\"prs\": [\n".into(), "theirs:1:9"),
    ] {
        let repo = diverged(Some(&base), &ours, &theirs);
        let said = String::from_utf8(merge_with_driver(&repo).stderr).unwrap();
        assert!(said.contains(why), "{said}");
        assert_eq!(repo.git(&["status", "--porcelain"]), "UU pr-set.json");
        assert_eq!(sides(&repo.file("pr-set.json")), [ours.clone(), theirs]);
    }
}

/// The file with our side of each hunk, and with theirs.
fn sides(marked: &str) -> [String; 2] {
    assert!(marked.contains("<<<<<<< ours\n"), "{marked}");
    ['<', '='].map(|wanted| {
        let mut section = '>';
        let lines = marked.split_inclusive('\n').filter(|line| {
            let marker = "<|=>".chars().find(|sign| line.starts_with(*sign));
            section = marker.unwrap_or(section);
            marker.is_none() && [wanted, '>'].contains(&section)
        });
        lines.collect()
    })
}

#[test]
fn a_refusal_leaves_markers_even_where_git_would_combine_the_lines() {
    let middle = [(1, 'a'), (2, 'b'), (3, 'c'), (4, 'd')];
    let ours = set(&[&[(7, 'e')], &middle[..]].concat());
    let theirs = set(&[&middle[..], &[(8, 'e')]].concat());
    let repo = diverged(Some(&set(&middle)), &ours, &theirs);
    assert!(!merge_with_driver(&repo).status.success());
    assert_eq!(sides(&repo.file("pr-set.json")), [ours, theirs]);
}

#[test]
fn a_file_that_both_sides_created_merges_if_their_lists_agree() {
    let longer = set(&[(1, 'a'), (2, 'b')]);
    let repo = diverged(None, &set(&[(1, 'a')]), &longer);
    assert!(merge_with_driver(&repo).status.success());
    assert_eq!(repo.file("pr-set.json"), longer);
}
