//! Finds the JDK, and the archives in it that hold the platform's classes.

use std::path::{Path, PathBuf};

use super::{Jdk, Machine};
use crate::error::{Error, Result};
use crate::facts::{StoredPath, fingerprint};
use crate::pipeline::Resolution;

/// The one that the settings choose. Else the one that the index was made with, so that a scheduler's shorter PATH
/// changes nothing. Else this machine's.
pub(super) fn home(settings: &Resolution) -> Option<PathBuf> {
    let remembered = settings.remembered.jdk.as_ref().map(StoredPath::to_path);
    let remembered = remembered.filter(|home| platform_classes(home).is_some());
    settings.jdk.clone().or(remembered).or_else(|| default_home()?.canonicalize().ok())
}

/// JAVA_HOME, then the `java` on the PATH, then Debian's default.
fn default_home() -> Option<PathBuf> {
    let on_path = || {
        let java =
            std::env::split_paths(&std::env::var_os("PATH")?).find_map(|bin| bin.join("java").canonicalize().ok())?;
        Some(java.parent()?.parent()?.to_owned())
    };
    let candidates =
        [std::env::var_os("JAVA_HOME").map(PathBuf::from), on_path(), Some("/usr/lib/jvm/default-java".into())];
    candidates.into_iter().flatten().chain(macos_homes()).find(|home| platform_classes(home).is_some())
}

/// There, `java` is a launcher that lies outside every JDK.
fn macos_homes() -> impl Iterator<Item = PathBuf> {
    let installed = Path::new("/Library/Java/JavaVirtualMachines").read_dir().into_iter().flatten().flatten();
    installed.map(|entry| entry.path().join("Contents/Home")).max().into_iter()
}

fn platform_classes(home: &Path) -> Option<PathBuf> {
    ["lib/modules", "jre/lib/rt.jar", "lib/rt.jar"].iter().map(|name| home.join(name)).find(|path| path.is_file())
}

pub(super) fn find(settings: &Resolution, machine: &mut Machine) -> Result<Option<Jdk>> {
    let Some(home) = home(settings) else { return Ok(None) };
    let Some(classes) = platform_classes(&home) else {
        let cause = format!("{} is not a JDK: it has neither lib/modules nor rt.jar", home.display());
        return Err(Error::new(cause).hint("give the folder that JAVA_HOME would name, or --jdk '' for the default"));
    };
    let release = std::fs::read_to_string(home.join("release")).unwrap_or_default();
    let version = release
        .lines()
        .find_map(|line| line.strip_prefix("JAVA_VERSION="))
        .unwrap_or(if classes.ends_with("rt.jar") { "1.8" } else { "unknown" });
    let archives = match classes.parent().filter(|_| classes.ends_with("rt.jar")) {
        Some(lib) => [machine.jars_in(lib), machine.jars_in(&lib.join("ext"))].concat(),
        // The image is too large to hash on every new machine, and its release names it well enough.
        None => {
            vec![machine.archive(&classes, |image| fingerprint(&(&release, image.metadata().map(|it| it.len()).ok())))]
        }
    };
    Ok(Some(Jdk { version: version.trim_matches('"').into(), home: home.into(), archives }))
}
