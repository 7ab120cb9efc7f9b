//! The recipes of `docs/graph-recipes.md`, each on code that has both what it is for and what it must spare.

use crate::documents::queries;
use crate::support::Fixture;

fn recipe(number: usize) -> String {
    queries("docs/graph-recipes.md").remove(number)
}

#[test]
fn deprecated_uses_by_module_and_by_owner() {
    let user = |module: &str, class: &str, code: &str| {
        format!(
            "//- {module}/src/main/java/u/{class}.java\npackage u; import p.Old; import p.Api; class {class} {{ {code} }}\n"
        )
    };
    let files = [
        "//- core/src/main/java/p/Old.java\npackage p; @Deprecated public class Old { Old next; }\n".into(),
        "//- core/src/main/java/p/Api.java\npackage p; public class Api { /** @deprecated */ public static int SIZE;
         @Deprecated public static void go(int n) {} public static void go() { go(1); } }\n"
            .into(),
        user("web", "Page", "Old old; void f() { Api.go(Api.SIZE); Api.go(); }"),
        user("web", "Form", "Old old;"),
        user("jobs", "Job", "Old one; Old two;"),
        user("tools", "Tool", "Old old;"),
    ];
    let fixture = Fixture::indexed(&files.concat());
    assert_eq!(
        fixture.sql(&(recipe(0) + &recipe(1))),
        ["jobs|p.Old|2", "web|p.Old|2", "tools|p.Old|1", "web|p.Api#SIZE|1", "web|p.Api#go(int)|1"]
    );
    let owners = "\u{FEFF}*.java @all\r\n# Teams\r\n\r\n/web/ @web @design # both\r\n**/u/Form.java @forms\r\njobs/* @shallow\r\ntools\r\n";
    let by_owner = recipe(2).replace(".github/CODEOWNERS", &fixture.file("CODEOWNERS", owners));
    assert_eq!(fixture.sql(&(recipe(0) + &by_owner)), ["@web @design|3|1", "@all|2|1", "@forms|1|1", "nobody|1|1"]);
}

#[test]
fn dead_code_spares_what_reflection_and_frameworks_reach() {
    let fixture = Fixture::indexed(
        r#"//- src/main/java/App.java
import org.frame.*;
class App implements java.io.Serializable, Runnable {
    static final long serialVersionUID = 1;
    int read, onlyWritten; @Inject Object injected;
    public static void main(String[] args) throws Exception { new Kid(); App.class.getMethod("byName"); }
    public void run() { onlyWritten = read; }
    void byName() {} void fromKotlin() {} @Scheduled void tick() {} private Object readResolve() { return this; }
    @Deprecated void unused() { unused(); }
}
class Base { Base(int... sizes) {} } class Kid extends Base {}
@Entity class Row { int id; int getId() { return 1; } void helper() {} }
class Orphan { Orphan next; }
//- src/main/kotlin/Use.kt
fun use(app: App) = app.fromKotlin()
//- src/test/java/AppTest.java
class AppTest { void check() {} }"#,
    );
    let names: Vec<String> = fixture.sql(&recipe(3)).iter().map(|row| row.split('|').nth(2).unwrap().into()).collect();
    assert_eq!(names, ["onlyWritten", "unused", "helper", "Orphan", "next"]);
}

#[test]
fn cycles_between_packages_and_modules() {
    let class = |module: &str, package: &str, fields: &str| {
        format!("//- {module}/src/main/java/{package}/C.java\npackage {package}; public class C {{ {fields} }}\n")
    };
    let classes = [
        class("x", "a", "b.C one; b.C two;"),
        class("x", "b", "c.C c; d.C d;"),
        class("y", "c", "a.C a;"),
        class("z", "d", ""),
    ];
    let fixture = Fixture::indexed(&classes.concat());
    assert_eq!(fixture.sql(&recipe(4)), ["b|c|1", "c|a|1", "a|b|2"]);
    assert_eq!(fixture.sql(&recipe(4).replacen("'package'", "'module'", 1)), ["x|y|1", "y|x|1"]);
}

#[test]
fn http_endpoints_and_configuration_keys() {
    let fixture = Fixture::indexed(
        r#"//- Orders.java
import org.springframework.web.bind.annotation.*;
@RequestMapping(Keys.API + "/orders") class Orders {
    @Value("${store.size:10}") int size; @Value("${store.sizes}") int other;
    @GetMapping void list() { System.getProperty(Keys.SIZE); }
    @PostMapping(path = {"/new", "add"}) void add() {
        System.getProperty("store.size");
    }
    @RequestMapping(value = "/{id}", method = {RequestMethod.PUT, RequestMethod.PATCH}) void edit() {}
    @RequestMapping("/any") void any() {}
}
interface Keys { String API = "/api"; String STORE = "store."; String SIZE = STORE + "size"; }
//- Users.java
import jakarta.ws.rs.GET; import jakarta.ws.rs.DELETE; import jakarta.ws.rs.Path;
@Path("users") class Users { @GET void all() {} @DELETE @Path("{id}") void remove() {} @Path("sub") void locator() {} }"#,
    );
    let endpoints = [
        "GET|/api/orders|Orders#list",
        "POST|/api/orders/add|Orders#add",
        "ANY|/api/orders/any|Orders#any",
        "POST|/api/orders/new|Orders#add",
        "PUT,PATCH|/api/orders/{id}|Orders#edit",
        "GET|/users|Users#all",
        "DELETE|/users/{id}|Users#remove",
    ];
    assert_eq!(fixture.sql(&recipe(5)), endpoints);
    assert_eq!(
        fixture.sql(&recipe(6)),
        ["@Value|Orders.java|3", "constant SIZE|Orders.java|4", "literal|Orders.java|6"]
    );
}
