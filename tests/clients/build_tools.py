"""Runs the flags of `dendra impact` through real Maven and Gradle. Arguments: dendra and a scratch folder.

Both tools work offline, from Debian's jars. `GRADLE` names Gradle's launcher.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

JARS = "/usr/share/maven-repo"

# The lines that the manual gives for CI.
MVN_TEST = 'tests=$(dendra impact HEAD~ HEAD --format maven) && { [ -z "$tests" ] || mvn test $tests; }'
MVN_VERIFY = 'tests=$(dendra impact HEAD~ HEAD --format maven) && { [ -z "$tests" ] || mvn verify $tests; }'
GRADLE = 'tests=$(dendra impact HEAD~ HEAD --format gradle) && { [ -z "$tests" ] || gradle $tests; }'


def main() -> None:
    scratch = Path(sys.argv[2]).resolve()
    prepare_environment(Path(sys.argv[1]).resolve(), scratch)
    check_maven(scratch / "maven")
    try:
        check_gradle(scratch / "gradle")
    finally:
        # This stops only the daemon in our own GRADLE_USER_HOME.
        shell(scratch, "gradle --stop")


def check_maven(repo: Path) -> None:
    create(repo, SOURCES | MAVEN_FILES)

    change(repo, "core/src/main/java/p/Cart.java")
    expect(repo, MVN_TEST, CART_TESTS)
    expect(repo, MVN_VERIFY, [*CART_TESTS, "p.CartIT"])
    assert (repo / "services/app/target").exists()
    assert not (repo / "other/target").exists(), "a module that the change cannot reach was built"

    # Only an integration test is reached, and `core` is built with no test to run.
    change(repo, "services/app/src/main/java/p/Ledger.java")
    expect(repo, MVN_TEST, [])
    expect(repo, MVN_VERIFY, ["p.LedgerIT"])

    # No integration test is reached.
    change(repo, "services/app/src/main/java/p/Receipt.java")
    expect(repo, MVN_VERIFY, ["p.ReceiptTest"])

    # Every test of a module is reached.
    change(repo, "other/src/main/java/p/Clock.java")
    expect(repo, MVN_VERIFY, ["p.ClockTest"])

    change(repo, "core/src/main/java/p/Unused.java")
    expect(repo, MVN_VERIFY, [])


def check_gradle(repo: Path) -> None:
    create(repo, SOURCES | GRADLE_FILES)

    # Gradle runs *IT classes like any others. The abstract fixture must not become a filter.
    change(repo, "core/src/main/java/p/Cart.java")
    expect(repo, GRADLE, [*CART_TESTS, "p.CartIT", "p.CheckoutTest", "p.SignedTest"])
    assert (repo / "services/app/build").exists()
    assert not (repo / "other/build").exists(), "a project that the change cannot reach was built"

    # Only a test of the custom source set is reached.
    change(repo, "services/app/src/main/java/p/Stock.java")
    expect(repo, GRADLE, ["p.StockTest"])

    # This project is renamed in the settings.
    change(repo, "other/src/main/java/p/Clock.java")
    expect(repo, GRADLE, ["p.ClockTest"])

    change(repo, "core/src/main/java/p/Unused.java")
    expect(repo, GRADLE, [])


def prepare_environment(dendra: Path, scratch: Path) -> None:
    gradle = shutil.which(os.environ.get("GRADLE", "gradle"))
    if gradle is None:
        sys.exit("Gradle was not found. Run the tests with tests/run, which installs it.")
    programs = scratch / "bin"
    programs.mkdir(parents=True)
    (programs / "dendra").symlink_to(dendra)
    (programs / "gradle").symlink_to(Path(gradle).resolve())
    os.environ["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"
    os.environ["GRADLE_USER_HOME"] = str(scratch / "gradle-home")
    # These JVMs live for seconds, so the optimising compiler only costs time.
    os.environ["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    os.environ["GIT_CONFIG_GLOBAL"] = os.devnull
    (scratch / "pipeline.toml").write_text("[embeddings]\n[networks]\n", encoding="utf-8")


def create(repo: Path, files: dict[str, str]) -> None:
    for path, text in files.items():
        (repo / path).parent.mkdir(parents=True, exist_ok=True)
        (repo / path).write_text(text, encoding="utf-8")
    shell(repo, "git init -q && git config user.name Test && git config user.email test@example.invalid")
    shell(repo, "git add -A && git commit -qm Start")
    shell(repo, "dendra index . --pipeline ../pipeline.toml")


def change(repo: Path, path: str) -> None:
    """Commits a change to the body of the file's one method."""
    file = repo / path
    file.write_text(file.read_text(encoding="utf-8").replace("return 1;", "return 2;"), encoding="utf-8")
    shell(repo, "git commit -qam Change")


def expect(repo: Path, line: str, expected: list[str]) -> None:
    """Checks that the line passes, and that it runs each expected class once and no other."""
    output = shell(repo, line)
    ran = sorted(re.findall(r"RAN (\S+)", output))
    if ran != sorted(expected):
        sys.exit(f"{output}\nexpected: {sorted(expected)}\nran:      {ran}")


def shell(folder: Path, line: str) -> str:
    # With -x the output shows the flags that dendra printed.
    command = ["bash", "-xc", line]
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    output = done.stderr + done.stdout
    if done.returncode != 0:
        sys.exit(f"{output}\n`{line}` exited with {done.returncode}")
    return output


def main_class(name: str) -> str:
    return f"package p;\npublic class {name} {{\n  public int value() {{ return 1; }}\n}}\n"


def test_file(declaration: str) -> str:
    return f"package p;\nimport org.junit.jupiter.api.*;\n{declaration}\n"


def test_of(subject: str) -> str:
    """A test method that calls the subject and reports which class it ran in."""
    return f'@Test void runs() {{ new {subject}().value(); System.out.println("RAN " + getClass().getName()); }}'


def test_class(name: str, subject: str) -> str:
    return test_file(f"class {name} {{ {test_of(subject)} }}")


def module_pom(name: str, root: str, dependencies: str = "") -> str:
    return f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>shop</groupId><artifactId>root</artifactId><version>1</version>
    <relativePath>{root}/pom.xml</relativePath>
  </parent>
  <artifactId>{name}</artifactId>
  <dependencies>{dependencies}</dependencies>
</project>
"""


def plugin(name: str) -> str:
    """The coordinates of the newest version of a Maven plugin that is installed."""
    versions = [folder.name for folder in Path(JARS, "org/apache/maven/plugins", name).iterdir()]
    newest = max(versions, key=lambda version: [int(number) for number in re.findall(r"\d+", version)])
    return f"<artifactId>{name}</artifactId><version>{newest}</version>"


SOURCES = {
    ".gitignore": ".dendra\n.gradle\nbuild\ntarget\n",
    "core/src/main/java/p/Cart.java": main_class("Cart"),
    "core/src/main/java/p/Tax.java": main_class("Tax"),
    "core/src/main/java/p/Unused.java": main_class("Unused"),
    "core/src/test/java/p/CartTest.java": test_class("CartTest", "Cart"),
    "core/src/test/java/p/TaxTest.java": test_class("TaxTest", "Tax"),
    "other/src/main/java/p/Clock.java": main_class("Clock"),
    "other/src/test/java/p/ClockTest.java": test_class("ClockTest", "Clock"),
    "services/app/src/main/java/p/Ledger.java": main_class("Ledger"),
    "services/app/src/main/java/p/Receipt.java": main_class("Receipt"),
    "services/app/src/test/java/p/CartIT.java": test_class("CartIT", "Cart"),
    "services/app/src/test/java/p/LedgerIT.java": test_class("LedgerIT", "Ledger"),
    "services/app/src/test/java/p/ReceiptTest.java": test_class("ReceiptTest", "Receipt"),
    "services/app/src/test/java/p/Price$Test.java": test_class("Price$Test", "Cart"),
    # Surefire 2 leaves out nested classes unless the filter names them.
    "services/app/src/test/java/p/OrdersTest.java": test_file(f"""class OrdersTest {{
  @Nested class Open {{
    {test_of("Cart")}
    @Nested class Late {{ {test_of("Cart")} }}
  }}
}}"""),
    # Surefire knows an inherited nested class by the name of the class that declares it.
    "services/app/src/test/java/p/Base.java": test_file(f"""abstract class Base {{
  @Nested class Inherited {{ {test_of("Cart")} }}
}}"""),
    "services/app/src/test/java/p/HeirTest.java": test_file("class HeirTest extends Base {}"),
    # Gradle's filter covers @Nested classes, but not static ones.
    "services/app/src/test/java/p/GroupTest.java": test_file(f"""class GroupTest {{
  static class MemberTest {{ {test_of("Cart")} }}
}}"""),
}

CART_TESTS = [
    "p.Base$Inherited",
    "p.CartTest",
    "p.GroupTest$MemberTest",
    "p.OrdersTest$Open",
    "p.OrdersTest$Open$Late",
    "p.Price$Test",
]

# Debian does not package Failsafe. It is declared but never run, and a second execution of Surefire
# stands in for it by reading Failsafe's properties. Debian's Surefire idles for 10 s after each fork.
ROOT_POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>shop</groupId><artifactId>root</artifactId><version>1</version>
  <packaging>pom</packaging>
  <modules><module>core</module><module>services/app</module><module>other</module></modules>
  <properties>
    <maven.compiler.source>17</maven.compiler.source>
    <maven.compiler.target>17</maven.compiler.target>
    <forkCount>0</forkCount>
    <it.test>*IT</it.test>
    <skipITs>false</skipITs>
  </properties>
  <dependencies>
    <dependency>
      <groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter-engine</artifactId><version>debian</version>
      <scope>test</scope>
    </dependency>
  </dependencies>
  <build>
    <plugins>
      <plugin>{plugin("maven-compiler-plugin")}</plugin>
      <plugin>{plugin("maven-jar-plugin")}</plugin>
      <plugin>{plugin("maven-resources-plugin")}</plugin>
      <plugin><artifactId>maven-failsafe-plugin</artifactId><version>2.22.2</version></plugin>
      <plugin>
        {plugin("maven-surefire-plugin")}
        <executions>
          <execution>
            <id>like-failsafe</id>
            <phase>integration-test</phase>
            <goals><goal>test</goal></goals>
            <configuration>
              <test>${{it.test}}</test>
              <skip>${{skipITs}}</skip>
              <failIfNoSpecifiedTests>false</failIfNoSpecifiedTests>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
"""

ON_CORE = "<dependency><groupId>shop</groupId><artifactId>core</artifactId><version>1</version></dependency>"

MAVEN_FILES = {
    ".mvn/maven.config": f"--offline\n--batch-mode\n-Dmaven.repo.local={JARS}\n",
    "pom.xml": ROOT_POM,
    "core/pom.xml": module_pom("core", ".."),
    "other/pom.xml": module_pom("other", ".."),
    "services/app/pom.xml": module_pom("app", "../..", ON_CORE),
}

GRADLE_FILES = {
    "settings.gradle": """rootProject.name = 'shop'
include 'core', 'app', 'other'
project(':app').projectDir = file('services/app')
project(':other').name = 'renamed'
""",
    "build.gradle": f"""subprojects {{
  apply plugin: 'java'
  repositories {{ maven {{ url = uri('{JARS}') }} }}
  dependencies {{
    testImplementation 'org.junit.jupiter:junit-jupiter-engine:debian'
    testRuntimeOnly 'org.junit.platform:junit-platform-launcher:debian'
  }}
  tasks.withType(Test).configureEach {{
    useJUnitPlatform()
    testLogging.showStandardStreams = true
  }}
}}
""",
    "core/build.gradle": """apply plugin: 'java-test-fixtures'
dependencies { testFixturesImplementation 'org.junit.jupiter:junit-jupiter-api:debian' }
""",
    "core/src/testFixtures/java/p/Contract.java": test_file(f"public abstract class Contract {{ {test_of('Cart')} }}"),
    "other/build.gradle": "",
    "services/app/build.gradle": """sourceSets { integrationTest }
configurations {
  integrationTestImplementation.extendsFrom testImplementation
  integrationTestRuntimeOnly.extendsFrom testRuntimeOnly
}
dependencies {
  implementation project(':core')
  testImplementation testFixtures(project(':core'))
  integrationTestImplementation sourceSets.main.output
}
tasks.register('integrationTest', Test) {
  testClassesDirs = sourceSets.integrationTest.output.classesDirs
  classpath = sourceSets.integrationTest.runtimeClasspath
}
""",
    "services/app/src/main/java/p/Stock.java": main_class("Stock"),
    "services/app/src/test/java/p/SignedTest.java": test_file("class SignedTest extends Contract {}"),
    "services/app/src/integrationTest/java/p/CheckoutTest.java": test_class("CheckoutTest", "Cart"),
    "services/app/src/integrationTest/java/p/StockTest.java": test_class("StockTest", "Stock"),
}

if __name__ == "__main__":
    main()
