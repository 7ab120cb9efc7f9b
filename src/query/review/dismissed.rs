//! The file in which a team dismisses findings.

use clap::ValueEnum;
use globset::{GlobBuilder, GlobMatcher};

use super::finding::{Finding, Kind};
use crate::error::{Error, IoContext, Result};
use crate::git::Source;
use crate::project::decode_build_file;

/// In the repository's root.
pub const FILE: &str = ".dendra-dismissed";
const MAX_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Dismissed {
    ids: Vec<String>,
    paths: Vec<(Kind, GlobMatcher)>,
}

impl Dismissed {
    /// That of the work tree if there is one, so that a new line counts at once. Otherwise that of the commit.
    pub fn read(source: &Source, commit: Option<&str>) -> Result<Self> {
        let on_disk =
            source.work_tree().map(|root| root.join(FILE)).filter(|path| path.is_file() && !path.is_symlink());
        let mut reader = source.reader()?;
        let bytes = match (on_disk, commit.and_then(|commit| reader.blob_at(commit, FILE))) {
            (Some(path), _) => std::fs::read(&path).doing("read", &path)?,
            (None, Some(blob)) => reader.read_from_git(FILE, &blob, MAX_BYTES).map_err(|_| {
                Error::new(format!("cannot read {FILE} from git")).hint("it must be a file of at most 4 MiB")
            })?,
            (None, None) => Vec::new(),
        };
        Self::parse(&decode_build_file(FILE, &bytes))
    }

    pub fn parse(text: &str) -> Result<Self> {
        let mut dismissed = Self::default();
        for (number, line) in (1..).zip(text.lines()) {
            let rule = line.split('#').next().unwrap_or_default().trim();
            if !rule.is_empty() {
                dismissed.add(rule).map_err(|cause| {
                    Error::usage(format!("{FILE}, line {number}: {cause}")).hint(
                        "give a finding's id, as in `missed-twin:0a1b2c3d`, or a kind and a glob, as in `untested examples/**`",
                    )
                })?;
            }
        }
        Ok(dismissed)
    }

    fn add(&mut self, rule: &str) -> Result<(), String> {
        let (first, rest) = rule.split_once(char::is_whitespace).unwrap_or((rule, ""));
        let (kind, hash) = first.split_once(':').map_or((first, None), |(kind, hash)| (kind, Some(hash)));
        let kind = Kind::from_str(kind, true).map_err(|_| format!("`{kind:.40}` is not a kind of finding"))?;
        match hash {
            Some(hash) if hash.len() == 8 && hash.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                self.ids.push(first.to_ascii_lowercase());
            }
            Some(_) => return Err(format!("`{first:.40}` is not the id of a finding")),
            None if rest.is_empty() => return Err(format!("`{first}` has no glob after it")),
            None => {
                let glob =
                    GlobBuilder::new(rest.trim()).literal_separator(true).build().map_err(|it| it.to_string())?;
                self.paths.push((kind, glob.compile_matcher()));
            }
        }
        Ok(())
    }

    pub fn includes(&self, finding: &Finding) -> bool {
        let has_path =
            |(kind, glob): &(Kind, GlobMatcher)| *kind == finding.kind && glob.is_match(finding.path.as_str());
        self.ids.contains(&finding.id) || self.paths.iter().any(has_path)
    }
}
