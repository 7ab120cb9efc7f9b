//! The fields of loggers, and those that `@Synchronized` and `@Locked` lock on.

use super::Notes;
use super::config::Config;
use super::draft::Draft;
use crate::facts::outline::{FieldDecl, Flags, TypeRef};

const LOGGERS: [(&str, &str); 8] = [
    ("Slf4j", "org.slf4j.Logger"),
    ("XSlf4j", "org.slf4j.ext.XLogger"),
    ("Log", "java.util.logging.Logger"),
    ("Log4j", "org.apache.log4j.Logger"),
    ("Log4j2", "org.apache.logging.log4j.Logger"),
    ("CommonsLog", "org.apache.commons.logging.Log"),
    ("JBossLog", "org.jboss.logging.Logger"),
    ("Flogger", "com.google.common.flogger.FluentLogger"),
];

const LOCKS: [(&str, &str); 4] = [
    ("Synchronized", "java.lang.Object"),
    ("Locked", "java.util.concurrent.locks.Lock"),
    ("Locked.Read", "java.util.concurrent.locks.ReadWriteLock"),
    ("Locked.Write", "java.util.concurrent.locks.ReadWriteLock"),
];

pub fn add(draft: &mut Draft, notes: &Notes, config: &Config) {
    for (name, logger) in LOGGERS {
        add_logger(draft, notes, name, TypeRef::binary(logger), config);
    }
    if let Some(logger) = &config.custom_logger {
        add_logger(draft, notes, "CustomLog", logger.clone(), config);
    }
    add_locks(draft, notes);
}

fn add_logger(draft: &mut Draft, notes: &Notes, annotation: &str, ty: TypeRef, config: &Config) {
    let Some(annotation) = notes.annotations.get(annotation) else { return };
    let Some(access) = annotation.access("access", Flags::PRIVATE) else { return };
    let mut flags = access | Flags::FINAL;
    flags.set(Flags::STATIC, config.logger_is_static);
    draft.add_field(FieldDecl::new(&config.logger_name, flags, ty));
}

fn add_locks(draft: &mut Draft, notes: &Notes) {
    for method in &notes.methods {
        for (name, lock) in LOCKS {
            // A lock that is given a name must be written.
            if method.annotations.get(name).is_none_or(|annotation| annotation.name("value").is_some()) {
                continue;
            }
            let flags = Flags::PRIVATE | Flags::FINAL | (method.decl.flags & Flags::STATIC);
            let field = if flags.contains(Flags::STATIC) { "$LOCK" } else { "$lock" };
            draft.add_field(FieldDecl::new(field, flags, TypeRef::binary(lock)));
        }
    }
}
