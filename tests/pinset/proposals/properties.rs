//! Seeded edits to many small files at once.

use fastrand::Rng;

use super::Sides;
use crate::support::repo::Change;

const PIECES: [&str; 24] = [
    "alpha",
    "beta_value",
    "GAMMA_KIND",
    "version",
    "1.5",
    "7",
    " = ",
    ", ",
    " && ",
    " || ",
    "(",
    ")",
    " {",
    "}",
    ";",
    "\"",
    "'",
    "// ",
    "/* ",
    "#if ",
    "    ",
    "é",
    "\\",
    "return ",
];

fn line(rng: &mut Rng) -> String {
    let pieces = (0..rng.usize(..9)).map(|_| PIECES[rng.usize(..PIECES.len())]);
    pieces.collect::<String>() + "\n"
}

fn edited(rng: &mut Rng, base: &[String]) -> Vec<String> {
    let mut lines = base.to_vec();
    for _ in 0..rng.usize(1..4) {
        let at = rng.usize(..lines.len());
        match rng.u8(..5) {
            0 => drop(lines.remove(at)),
            1 => lines.insert(at, line(rng)),
            2 => lines.insert(at, lines[rng.usize(..lines.len())].clone()),
            3 => lines[at].insert_str(0, PIECES[rng.usize(..PIECES.len())]),
            _ => lines[at] = lines[at].replacen(' ', " extra, ", 1),
        }
    }
    lines
}

fn listing(seed: u64, newline: &str) -> String {
    let mut rng = Rng::with_seed(seed);
    let files: Vec<_> = (0..150)
        .map(|number| {
            let base: Vec<_> = (0..rng.usize(4..7)).map(|_| line(&mut rng)).collect();
            let versions = [
                base.clone(),
                edited(&mut rng, &base),
                edited(&mut rng, &base),
            ];
            let path = format!("{number}.{}", ["c", "py", "txt"][number % 3]);
            (
                path,
                versions.map(|lines| lines.concat().replace('\n', newline)),
            )
        })
        .collect();
    let write = |change: Change, version: usize| {
        files.iter().fold(change, |change, (path, texts)| {
            change.write(path, &texts[version])
        })
    };
    let sides = Sides::parting_at(|side| write(side, 0))
        .upstream(|side| write(side, 1))
        .pin(|item| write(item, 2));
    sides.resolve(&["--time-limit", "1h"]).expect(1).stdout
}

#[test]
fn line_endings_change_no_proposal() {
    for seed in 0..2 {
        let plain = listing(seed, "\n");
        assert!(plain.matches("sure): ").count() > 10, "{plain}");
        for (crlf, plain) in listing(seed, "\r\n").lines().zip(plain.lines()) {
            assert_eq!(crlf, plain, "seed {seed}");
        }
    }
}
