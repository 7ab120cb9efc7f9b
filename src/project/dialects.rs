//! Gives each folder its dialect: the encoding that its module declares, and its Lombok settings.

use std::collections::{BTreeMap, BTreeSet};

use encoding_rs::Encoding;

use super::{Place, RepoFiles, lombok_config};
use crate::facts::{Dialect, Dialects, Text, folder_of, folders_upwards};

/// `encodings` has each module's folder, and any folder in it that differs, with the name that the build gives.
pub fn of_folders(
    repos: &BTreeMap<&Text, RepoFiles>,
    encodings: &BTreeMap<Place, Option<Text>>,
    problems: &mut Vec<String>,
) -> Dialects {
    let mut dialects = Dialects::default();
    for (&repo, files) in repos {
        let mut folders = BTreeSet::new();
        for path in files.keys().filter(|path| path.rsplit('/').next() == Some(lombok_config::FILE_NAME)) {
            folders.insert(folder_of(path));
            if let Some(problem) = lombok_config::problem_in(path, files) {
                problems.push(format!("cannot read all of {path} in {repo}: {problem}"));
            }
        }

        let mut declared = BTreeMap::new();
        let mut unknown = BTreeSet::new();
        let from_start = encodings.range((repo.clone(), Text::default())..);
        for ((_, folder), name) in from_start.take_while(|((other, _), _)| other == repo) {
            let encoding = name.as_deref().and_then(java_encoding);
            if let Some(name) = name
                && encoding.is_none()
                && unknown.insert(name)
            {
                problems.push(format!(
                    "the build of {repo}/{folder} declares the encoding `{name}`, which dendra does not know; \
                     set `encoding` under [files] in the pipeline"
                ));
            }
            declared.insert(folder.as_str(), encoding);
            folders.insert(folder);
        }

        for folder in folders {
            let encoding = folders_upwards(folder).find_map(|above| declared.get(above)).copied().flatten();
            let lombok = lombok_config::settings_in(folder, files);
            dialects.set(repo, folder, Dialect { encoding: encoding.map(|it| it.name().into()), lombok });
        }
    }
    dialects
}

/// Most of Java's names for encodings are WHATWG labels too.
pub fn java_encoding(name: &str) -> Option<&'static Encoding> {
    let name = name.to_ascii_lowercase().replace('_', "-");
    let label = match name.as_str() {
        "cp932" | "cp943" | "cp943c" | "windows-932" => "shift_jis",
        "ms936" | "cp936" | "windows-936" | "euc-cn" => "gbk",
        "ms949" | "cp949" => "euc-kr",
        "ms950" | "cp950" | "windows-950" => "big5",
        "ms874" | "cp874" | "tis620" => "windows-874",
        "8859-1" | "latin-1" => "latin1",
        "eucjp" => "euc-jp",
        "macroman" => "macintosh",
        "utf-16" => "utf-16be",
        other => other,
    };
    Encoding::for_label_no_replacement(label.as_bytes())
}
