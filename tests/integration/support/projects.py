"""A small project in each language. Each has `a + b` in one file, and a test of it."""

from dataclasses import dataclass
from pathlib import Path


@dataclass
class Project:
    language: str
    source: str
    test_name: str
    files: dict


def maven_part(tag, group, artifact, extra=""):
    """At the version in Debian's repository, since the tests reach no other."""
    versions = Path("/usr/share/maven-repo", *group.split("."), artifact).glob("[0-9]*")
    return (f"<{tag}><groupId>{group}</groupId><artifactId>{artifact}</artifactId>"
            f"<version>{max(version.name for version in versions)}</version>{extra}</{tag}>")


def java():
    plugins = "".join(maven_part("plugin", "org.apache.maven.plugins", f"maven-{name}-plugin")
                      for name in ("resources", "compiler", "surefire"))
    return Project("Java", "src/main/java/calc/Calc.java", "calc.CalcTest.adds", {
        ".mvn/maven.config": "--offline -Dmaven.repo.local=/usr/share/maven-repo\n",
        ".mvn/jvm.config": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC\n",
        "pom.xml": f"""<project><modelVersion>4.0.0</modelVersion>
            <groupId>calc</groupId><artifactId>calc</artifactId><version>1</version>
            <properties><maven.compiler.release>11</maven.compiler.release></properties>
            <dependencies>{maven_part("dependency", "junit", "junit", "<scope>test</scope>")}
            </dependencies><build><plugins>{plugins}</plugins></build></project>""",
        "src/main/java/calc/Calc.java":
            "package calc;\nclass Calc { static int add(int a, int b) { return a + b; } }\n",
        "src/test/java/calc/CalcTest.java": """package calc;
            public class CalcTest {
              @org.junit.Test public void adds() {
                org.junit.Assert.assertEquals(5, Calc.add(2, 3));
              }
            }"""})


def python():
    return Project("Python", "calc.py", "tests/test_calc.py::test_adds", {
        "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\n[tool.pytest.ini_options]\n',
        "calc.py": "def add(a, b):\n    return a + b\n",
        "tests/test_calc.py":
            "import calc\n\n\ndef test_adds():\n    assert calc.add(2, 3) == 5\n"})


def node():
    return Project("JavaScript", "calc.js", "adds", {
        "package.json": '{"name": "calc", "scripts": {"test": "node --test"}}',
        "calc.js": "exports.add = (a, b) => a + b;\n",
        "calc.test.js": """const { add } = require("./calc");
            require("node:test")("adds", () => require("node:assert").equal(add(2, 3), 5));"""})


def rust():
    return Project("Rust", "src/lib.rs", "adds", {
        "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 {\n    a + b\n}\n",
        "tests/sums.rs": "#[test]\nfn adds() {\n    assert_eq!(calc::add(2, 3), 5);\n}\n"})


def go():
    return Project("Go", "calc.go", "TestAdds", {
        "go.mod": "module example.invalid/calc\n\ngo 1.19\n",
        "calc.go": "package calc\n\nfunc Add(a, b int) int { return a + b }\n",
        "calc_test.go": """package calc
            import "testing"
            func TestAdds(t *testing.T) { if Add(2, 3) != 5 { t.Fail() } }"""})


def cpp():
    return Project("C++", "calc.cpp", "adds", {
        "CMakeLists.txt": """cmake_minimum_required(VERSION 3.20)
            project(calc CXX)
            enable_testing()
            add_executable(calc_test calc.cpp calc_test.cpp)
            add_test(NAME adds COMMAND calc_test)""",
        "calc.cpp": "int add(int a, int b) { return a + b; }\n",
        "calc_test.cpp": "int add(int, int);\nint main() { return add(2, 3) == 5 ? 0 : 1; }\n"})


PROJECTS = [python, node, java, rust, go, cpp]
