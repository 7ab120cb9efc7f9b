//! Makes a repository many times as large, from copies that share no package and none of their own identifiers.
//!
//! Each copy has a word, which it adds to its identifiers: `writeBytes` becomes `writeBytesAlder`. The words inside an
//! identifier stay, so a search for one has every copy's postings to read. The Java platform's own sources are not
//! copied, and their identifiers are not changed, so calls into the platform still resolve.

use std::collections::HashSet;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};

const WORDS: [&str; 16] = [
    "Alder", "Birch", "Cedar", "Elm", "Fir", "Hazel", "Holly", "Larch", "Linden", "Oak", "Pine", "Rowan", "Spruce",
    "Teak", "Willow", "Yew",
];
const PLATFORM: [&str; 8] = ["java.", "javax.", "jdk.", "sun.", "com.sun.", "org.w3c.", "org.xml.", "org.ietf."];
const BUILD_FILES: [&str; 5] = ["pom.xml", ".gradle", ".gradle.kts", "gradle.properties", ".versions.toml"];

struct File {
    path: String,
    /// `None` for a build file.
    package: Option<String>,
    text: String,
}

#[derive(Default)]
struct Vocabulary {
    /// Every identifier in the platform's sources, and so every keyword too.
    platform: HashSet<String>,
    /// The first two segments of the other packages, such as `org` and `apache`.
    owners: HashSet<(String, String)>,
}

/// `out` is a bare clone with one more commit, which adds the copies. The repository must hold a JDK's sources.
pub fn enlarge(repository: &Path, out: &Path, copies: usize) {
    assert!(copies <= WORDS.len(), "there are words for {} copies", WORDS.len());
    let clone = Command::new("git").args(["clone", "-q", "--bare", "--shared"]).arg(repository).arg(out).status();
    assert!(clone.unwrap().success());
    let repo = git2::Repository::open(out).unwrap();
    let (files, vocabulary) = read(&repo);
    assert!(vocabulary.platform.contains("println"), "the repository lacks the sources of a JDK");

    let mut git = Command::new("git");
    git.arg("-C").arg(out).args(["-c", "pack.compression=1", "fast-import", "--quiet", "--depth=0"]);
    let mut git = git.stdin(Stdio::piped()).spawn().unwrap();
    let mut stream = BufWriter::new(git.stdin.take().unwrap());
    let head = repo.head().unwrap();
    writeln!(stream, "commit {}", head.name().unwrap()).unwrap();
    writeln!(stream, "committer bench <bench@example.invalid> 0 +0000\ndata 7\nEnlarge").unwrap();
    writeln!(stream, "from {}", head.target().unwrap()).unwrap();
    for word in &WORDS[..copies] {
        for file in &files {
            let text = vocabulary.rewrite(&file.text, word, file.package.is_some());
            let path = vocabulary.rewrite_path(file, word);
            writeln!(stream, "M 100644 inline {}/{path}\ndata {}\n{text}", word.to_lowercase(), text.len()).unwrap();
        }
    }
    drop(stream);
    assert!(git.wait().unwrap().success());
}

/// The files to copy.
fn read(repo: &git2::Repository) -> (Vec<File>, Vocabulary) {
    let mut files = Vec::new();
    let mut vocabulary = Vocabulary::default();
    let mut index = git2::Index::new().unwrap();
    index.read_tree(&repo.head().unwrap().peel_to_tree().unwrap()).unwrap();
    for entry in index.iter() {
        let path = String::from_utf8_lossy(&entry.path).into_owned();
        let is_java = path.ends_with(".java");
        if !is_java && !BUILD_FILES.iter().any(|end| path.ends_with(end)) {
            continue;
        }
        let text = String::from_utf8_lossy(repo.find_blob(entry.id).unwrap().content()).into_owned();
        let package = is_java.then(|| package_of(&text));
        if let Some(package) = &package {
            if PLATFORM.iter().any(|prefix| format!("{package}.").starts_with(prefix)) {
                vocabulary.platform.extend(tokens(&text).filter(|token| is_identifier(token)).map(String::from));
                continue;
            }
            if let [first, second, ..] = package.split('.').collect::<Vec<_>>()[..] {
                vocabulary.owners.insert((first.into(), second.into()));
            }
        }
        files.push(File { path, package, text });
    }
    (files, vocabulary)
}

fn package_of(text: &str) -> String {
    let declared = text.lines().find_map(|line| line.strip_prefix("package ")?.split(';').next());
    declared.unwrap_or_default().trim().into()
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn is_identifier(token: &str) -> bool {
    token.starts_with(|first: char| first.is_ascii_alphabetic())
}

/// Words, and the runs of other characters between them.
fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let is_word = is_in_word(text.chars().next()?);
        let (token, rest) = text.split_at(text.find(|it| is_in_word(it) != is_word).unwrap_or(text.len()));
        text = rest;
        Some(token)
    })
}

impl Vocabulary {
    /// Outside Java, only the names of packages and groups change.
    fn rewrite(&self, text: &str, word: &str, is_java: bool) -> String {
        let mut out = String::with_capacity(text.len() + text.len() / 4);
        let mut before = ["", ""];
        for token in tokens(text) {
            out.push_str(token);
            let may_be_owner = before[1] == "." && before[0].len() <= 5;
            let is_owner = may_be_owner && self.owners.contains(&(before[0].into(), token.into()));
            // After a backslash, it is an escape.
            let is_name = is_java && is_identifier(token) && !before[1].ends_with('\\');
            if is_owner || is_name && !self.platform.contains(token) {
                out.push_str(word);
            }
            before = [before[1], token];
        }
        out
    }

    fn rewrite_path(&self, file: &File, word: &str) -> String {
        let Some(package) = &file.package else { return file.path.clone() };
        let (folder, name) = file.path.split_at(file.path.rfind('/').map_or(0, |slash| slash + 1));
        let name = self.rewrite(name, word, true);
        match folder.strip_suffix(&format!("{}/", package.replace('.', "/"))) {
            Some(root) if !package.is_empty() => {
                format!("{root}{}/{name}", self.rewrite(package, word, true).replace('.', "/"))
            }
            _ => format!("{folder}{name}"),
        }
    }
}
