/*
 * Facts: what javac says about the declarations of some sources, and about who uses them.
 *
 *   java Facts.java ROOT CLASSPATH > facts.tsv
 *
 * Each line has a kind, a symbol, a path, a line, and one more column:
 *   type     its supertypes, direct or not, between spaces
 *   method   the offsets of the ( and the { of its header, and whether it is a test or overrides anything
 *   field    nothing
 *   use      the method that uses that method or field
 * A symbol is a binary name, with #name for a field and #name(parameters) for a method.
 */

import com.sun.source.tree.*;
import com.sun.source.util.*;
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.util.*;
import java.util.stream.*;
import javax.lang.model.element.*;
import javax.lang.model.type.*;
import javax.lang.model.util.ElementFilter;
import javax.tools.*;

public class Facts extends TreePathScanner<Void, String> {
    final JavacTask task;
    final Trees trees;
    final CompilationUnitTree unit;
    final String path, source;

    Facts(JavacTask task, CompilationUnitTree unit, Path root) throws IOException {
        this.task = task;
        this.trees = Trees.instance(task);
        this.unit = unit;
        this.path = root.relativize(Path.of(unit.getSourceFile().toUri())).toString();
        this.source = unit.getSourceFile().getCharContent(true).toString();
    }

    public static void main(String[] args) throws IOException {
        Path root = Path.of(args[0]).toRealPath();
        List<Path> sources;
        try (Stream<Path> walk = Files.walk(root)) {
            sources = walk.filter(p -> p.toString().endsWith(".java") && !p.endsWith("module-info.java")).sorted().toList();
        }
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        DiagnosticCollector<JavaFileObject> ignored = new DiagnosticCollector<>();
        StandardJavaFileManager files = compiler.getStandardFileManager(ignored, null, StandardCharsets.UTF_8);
        List<String> options = List.of("-proc:none", "-nowarn", "-Xmaxerrs", "1000000", "-classpath", args[1],
                "-XDshould-stop.ifError=ATTR", "-XDshould-stop.ifNoError=ATTR");
        JavacTask task = (JavacTask) compiler.getTask(
                null, files, ignored, options, null, files.getJavaFileObjectsFromPaths(sources));
        Iterable<? extends CompilationUnitTree> units = task.parse();
        task.analyze();
        for (CompilationUnitTree unit : units) new Facts(task, unit, root).scan(unit, "");
    }

    @Override
    public Void visitImport(ImportTree tree, String user) {
        return null;
    }

    @Override
    public Void visitClass(ClassTree tree, String user) {
        if (trees.getElement(getCurrentPath()) instanceof TypeElement type) {
            print("type", symbol(type), tree, ancestors(type).stream().map(this::symbol).collect(Collectors.joining(" ")));
        }
        return super.visitClass(tree, user);
    }

    @Override
    public Void visitMethod(MethodTree tree, String user) {
        if (!(trees.getElement(getCurrentPath()) instanceof ExecutableElement method)) return null;
        if (tree.getBody() != null && method.getKind() == ElementKind.METHOD) {
            TypeElement owner = (TypeElement) method.getEnclosingElement();
            boolean overrides = ancestors(owner).stream().flatMap(it -> ElementFilter.methodsIn(it.getEnclosedElements()).stream())
                    .anyMatch(above -> task.getElements().overrides(method, above, owner));
            boolean isTest = tree.getModifiers().getAnnotations().stream().anyMatch(it -> it.toString().startsWith("@Test"));
            int bracket = source.indexOf('(', (int) trees.getSourcePositions().getEndPosition(unit, tree.getReturnType()));
            long brace = trees.getSourcePositions().getStartPosition(unit, tree.getBody());
            print("method", symbol(method), tree, bracket + " " + brace + " " + isTest + " " + overrides);
        }
        return super.visitMethod(tree, symbol(method));
    }

    @Override
    public Void visitVariable(VariableTree tree, String user) {
        Element variable = trees.getElement(getCurrentPath());
        if (variable != null && variable.getKind().isField()) print("field", symbol(variable), tree, "");
        return super.visitVariable(tree, user);
    }

    @Override
    public Void visitIdentifier(IdentifierTree tree, String user) {
        use(tree, user);
        return null;
    }

    @Override
    public Void visitMemberSelect(MemberSelectTree tree, String user) {
        use(tree, user);
        return super.visitMemberSelect(tree, user);
    }

    @Override
    public Void visitMemberReference(MemberReferenceTree tree, String user) {
        use(tree, user);
        return super.visitMemberReference(tree, user);
    }

    void use(Tree tree, String user) {
        Element used = trees.getElement(getCurrentPath());
        if (used == null || !(used.getEnclosingElement() instanceof TypeElement)) return;
        if (used.getKind().isField() || used.getKind() == ElementKind.METHOD) {
            print("use", symbol(used), tree, user);
        }
    }

    Set<TypeElement> ancestors(TypeElement type) {
        Set<TypeElement> found = new LinkedHashSet<>();
        for (TypeMirror parent : task.getTypes().directSupertypes(type.asType())) {
            if (task.getTypes().asElement(parent) instanceof TypeElement above && found.add(above)) found.addAll(ancestors(above));
        }
        return found;
    }

    String symbol(Element element) {
        if (element instanceof TypeElement type) return task.getElements().getBinaryName(type).toString();
        return symbol(element.getEnclosingElement()) + "#" + element.toString().replaceAll("^<.*?>(?=\\w)", "");
    }

    void print(String kind, String symbol, Tree tree, String more) {
        long line = unit.getLineMap().getLineNumber(trees.getSourcePositions().getStartPosition(unit, tree));
        System.out.println(String.join("\t", kind, symbol, path, "" + line, more));
    }
}
