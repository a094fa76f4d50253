//! What pinset and git-aggregator each fetch for a list on a repository with a long, heavy history.
//!
//!     PINSET_TEST_GITAGGREGATE=$(command -v gitaggregate) cargo bench --bench fetch

#[path = "../tests/pinset/support/mod.rs"]
mod support;

use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use support::aggregator::gitaggregate;
use support::{GitHub, Hosted, Repo};
use tempfile::TempDir;

const COMMITS: usize = 10_000;
const FILES: usize = 500;
const FILE_BYTES: usize = 16_000;

fn main() {
    let github = GitHub::start();
    let repo = github.repo("vendor/large");
    generate(&repo);
    let mut list = "./large:\n  remotes: {up: https://github.com/vendor/large.git}\n  defaults: {depth: 100}\n  merges:\n    - up 16.0\n".to_owned();
    for behind in [5, 40, 70] {
        let branch = format!("topic-{behind}");
        repo.branch_off(&branch, format!("16.0~{behind}"))
            .write(&branch, "new\n")
            .commit(&branch);
        list += &format!(
            "    - up refs/pull/{}/head\n",
            repo.open_pull(&branch, "16.0").number
        );
    }
    let (pinset, folder) = (
        github.pinset().env("PINSET_GITHUB_GIT", github.site()),
        TempDir::new().unwrap(),
    );
    let file = pinset.home().join("repos.yaml");
    std::fs::write(&file, list).unwrap();

    assert!(
        gitaggregate(&github, &file, folder.path())
            .output()
            .unwrap()
            .status
            .success()
    );
    let sim = || {
        pinset
            .run(&["sim", "--set", "repos.yaml", "--format", "json"])
            .expect(0)
            .json()
    };
    let built = Repo::at(&folder.path().join("large")).tree("HEAD");
    assert_eq!(sim()["lists"][0]["tags"][0]["tree"], built.to_string());
    let mirrors = pinset.cache().join("mirrors");
    let [whole, theirs, ours] = [repo.path(), folder.path(), &mirrors].map(megabytes);
    println!("the repository: {whole:.1} MB; git-aggregator at depth 100: {theirs:.1} MB");
    println!("pinset: {ours:.1} MB, {:.2} times that", ours / theirs);

    repo.commit("16.0", "Go on", &[("later", "later\n")]);
    sim();
    println!(
        "pinset after one more commit: {:.3} MB more",
        megabytes(&mirrors) - ours
    );
}

/// Each commit replaces one file with bytes that do not compress.
fn generate(repo: &Hosted) {
    let mut import = repo
        .git_command()
        .args(["fast-import", "--quiet"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut stream, mut rng) = (
        std::io::BufWriter::new(import.stdin.take().unwrap()),
        fastrand::Rng::with_seed(1),
    );
    let mut content = [0; FILE_BYTES];
    for number in 0..COMMITS {
        let (message, time) = (
            format!("Change {number}\n\n{}", "Some words on why. ".repeat(10)),
            1_600_000_000 + number,
        );
        let path = format!("module{}/file{}", number % FILES / 20, number % 20);
        rng.fill(&mut content);
        write!(
            stream,
            "commit refs/heads/16.0\ncommitter Test <test@example.com> {time} +0000\n"
        )
        .unwrap();
        write!(
            stream,
            "data {}\n{message}\nM 644 inline {path}\ndata {FILE_BYTES}\n",
            message.len()
        )
        .unwrap();
        stream.write_all(&content).unwrap();
    }
    drop(stream);
    assert!(import.wait().unwrap().success());
}

/// Of the packs and loose objects under `folder`, which is what came over the wire.
fn megabytes(folder: &Path) -> f64 {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten();
    let objects = files.filter(|file| {
        let path = file.path();
        file.file_type().is_file()
            && path.iter().any(|part| part == "objects")
            && path.extension().is_none_or(|ending| ending == "pack")
    });
    objects
        .map(|file| file.metadata().unwrap().len())
        .sum::<u64>() as f64
        / 1e6
}
