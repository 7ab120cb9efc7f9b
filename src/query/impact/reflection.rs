//! What is taken to use reflection, and what reflection is taken to reach.

use super::node::Node;
use crate::facts::last_segment;
use crate::java::METHOD_LOOKUPS;

/// Libraries that neither list a class's members nor create what they are not given. Any other may do both.
#[rustfmt::skip]
const PLAIN_LIBRARIES: &[&str] = &[
    "java.", "jdk.", "sun.", "com.sun.", "org.w3c.", "org.xml.", "org.ietf.",
    "javax.annotation.", "javax.crypto.", "javax.net.", "javax.security.", "javax.sql.", "javax.naming.", "javax.xml.",
    "javax.imageio.", "javax.jms.", "jakarta.jms.", "javax.transaction.", "jakarta.transaction.",
    "junit.", "org.junit.", "org.opentest4j.", "org.testng.", "org.awaitility.", "org.assertj.", "org.hamcrest.",
    "org.slf4j.", "org.apache.log4j.", "org.apache.logging.", "org.apache.commons.logging.", "ch.qos.logback.",
    "com.google.common.", "org.apache.commons.io.", "org.apache.commons.codec.", "org.apache.commons.collections",
    "org.apache.commons.compress.", "org.apache.commons.cli.", "org.apache.commons.math", "org.joda.", "it.unimi.",
    "org.jctools.", "io.netty.", "org.bouncycastle.", "org.reactivestreams.", "reactor.", "io.reactivex.",
    "org.springframework.util.Assert", "org.springframework.util.String", "org.springframework.util.Collection",
];
/// The exceptions among those.
const LISTING_LIBRARIES: [&str; 3] = ["java.beans.", "javax.xml.bind.", "com.google.common.eventbus."];
/// These call every method of a class.
const TRYING_LIBRARIES: [&str; 2] = ["com.google.common.testing.", "nl.jqno.equalsverifier."];

/// These make instances of the classes that they are given.
const MOCKING_LIBRARIES: [&str; 2] = ["org.mockito.", "org.easymock."];

/// The assertions whose names start so read an object's properties.
pub const PROPERTY_CHECKS: [&str; 8] = [
    "extracting",
    "flatExtracting",
    "filteredOn",
    "hasField",
    "hasProperty",
    "usingRecursive",
    "isEqualToComparing",
    "samePropertyValues",
];

/// These also find annotated classes on the class path.
const SCANNING_LIBRARIES: &[&str] = &[
    "org.springframework.boot.",
    "org.springframework.context.",
    "org.springframework.data.",
    "org.springframework.orm.",
    "org.springframework.test.context.",
    "org.springframework.web.context.",
    "dagger.",
    "io.quarkus.",
    "io.micronaut.",
    "io.helidon.",
    "io.dropwizard.",
    "io.cucumber.",
    "jakarta.enterprise.",
    "javax.enterprise.",
    "jakarta.persistence.",
    "javax.persistence.",
    "org.hibernate.",
    "org.jboss.weld.",
    "org.jboss.arquillian.",
    "org.glassfish.jersey.",
    "org.reflections.",
    "io.github.classgraph.",
];

pub const MEMBER_TYPES: [&str; 2] = ["java.lang.reflect.Method", "java.lang.reflect.Field"];

/// Annotations that no running code acts on.
const INERT_ANNOTATIONS: [&str; 10] = [
    "Override",
    "Deprecated",
    "SuppressWarnings",
    "SafeVarargs",
    "FunctionalInterface",
    "Nullable",
    "NonNull",
    "Nonnull",
    "VisibleForTesting",
    "Generated",
];
const INERT_PACKAGES: [&str; 7] = [
    "lombok.",
    "org.jetbrains.annotations.",
    "org.jspecify.",
    "org.checkerframework.",
    "com.google.errorprone.",
    "edu.umd.cs.findbugs.",
    "javax.annotation.concurrent.",
];

/// A class literal beside one of these calls is only a label or a test of type.
pub const LABELLING_CALLS: [&str; 14] = [
    "getLogger",
    "getLog",
    "getSimpleName",
    "getClassLoader",
    "getResource",
    "getResourceAsStream",
    "desiredAssertionStatus",
    "isInstance",
    "isAssignableFrom",
    "cast",
    "newUpdater",
    "assertThrows",
    "assertInstanceOf",
    "isInstanceOf",
];

/// What serialisation calls.
pub const HOOKS: [&str; 5] = ["readObject", "writeObject", "readObjectNoData", "readResolve", "writeReplace"];

/// Test runners call methods of these names without an annotation.
pub const TEST_PREFIXES: [&str; 5] = ["test", "suite", "setUp", "tearDown", "parametersFor"];

/// What may happen when code uses a type that is not in the index.
pub fn of_library(type_name: &str) -> &'static [Node] {
    let is_in = |packages: &[&str]| packages.iter().any(|package| type_name.starts_with(package));
    if is_in(&TRYING_LIBRARIES) {
        &[Node::LISTS_MEMBERS, Node::TRIES_MEMBERS]
    } else if is_in(SCANNING_LIBRARIES) {
        &[Node::LISTS_MEMBERS, Node::SCANS]
    } else if is_in(&MOCKING_LIBRARIES) {
        &[Node::LOOKS_UP]
    } else if !is_in(&LISTING_LIBRARIES) && (is_in(PLAIN_LIBRARIES) || !is_hook(type_name) || type_name == "Test") {
        &[]
    } else {
        &[Node::LISTS_MEMBERS, Node::GENERATED]
    }
}

/// A missing type under the project's own name is taken to be one that its build generates.
pub fn is_generated(type_name: &str, package: &str) -> bool {
    const SHARED_PARTS: usize = 3;
    type_name.split('.').zip(package.split('.')).take_while(|(one, other)| one == other).count() >= SHARED_PARTS
}

/// Whether a method of the JDK loads, creates or calls something that the code does not name.
pub fn acts_reflectively(type_name: &str, method: &str) -> bool {
    match type_name {
        "java.lang.Class" => ["forName", "newInstance"].contains(&method),
        "java.lang.ClassLoader" => method == "loadClass",
        "java.lang.reflect.Method" => method == "invoke",
        "java.lang.reflect.Constructor" => method == "newInstance",
        "java.lang.reflect.Field" => method == "get" || method.starts_with("set") && method != "setAccessible",
        "java.lang.invoke.MethodHandles$Lookup" => method.starts_with("find") || method.starts_with("unreflect"),
        "java.io.ObjectInputStream" | "java.io.ObjectInput" => method == "readObject",
        "java.util.ServiceLoader" | "java.sql.DriverManager" | "java.util.ResourceBundle" => true,
        "sun.misc.Unsafe" => method == "allocateInstance",
        // The JDK's factories create the class that a system property names.
        "java.lang.System" | "java.security.Security" => method == "setProperty",
        _ => type_name.starts_with("javax.") && ["newInstance", "newFactory"].contains(&method),
    }
}

pub fn lists_members(type_name: &str, method: &str) -> bool {
    let listings = ["getMethods", "getDeclaredMethods", "getRecordComponents"];
    type_name == "java.lang.Class" && listings.contains(&method)
}

pub fn lists_fields(type_name: &str, method: &str) -> bool {
    type_name == "java.lang.Class" && ["getFields", "getDeclaredFields"].contains(&method)
}

pub fn finds_method(type_name: &str, method: &str) -> bool {
    type_name.starts_with("java.lang.") && METHOD_LOOKUPS.contains(&method)
}

pub fn lists_resources(type_name: &str, method: &str) -> bool {
    type_name == "java.lang.ClassLoader" && ["getResources", "getSystemResources"].contains(&method)
}

/// For an annotation on a class. No scan starts a test.
pub fn may_be_scanned_for(annotation: &str) -> bool {
    let is_of_tests = annotation.split('.').any(|part| part == "test") || last_segment(annotation).contains("Test");
    is_hook(annotation) && !is_of_tests && !of_library(annotation).is_empty()
}

/// Whether a framework may look for the annotation.
pub fn is_hook(annotation: &str) -> bool {
    !INERT_ANNOTATIONS.contains(&last_segment(annotation))
        && !INERT_PACKAGES.iter().any(|it| annotation.starts_with(it))
}

pub fn is_accessor(name: &str) -> bool {
    ["get", "set", "is"].iter().any(|it| name.strip_prefix(it).is_some_and(|rest| rest.starts_with(char::is_uppercase)))
}
