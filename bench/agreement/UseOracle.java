/*
 * UseOracle: what javac says about every name that is not a plain method call.
 *
 *   java UseOracle.java SOURCE_ROOT_DIR > out.tsv
 *
 * One line for each written name of a class or a field, each `new` of a named class, and each method
 * reference: kind (type, field, new, reference), path, line, column, target. The position is that of
 * the last simple name, from 1, in code points. Imports and names that javac cannot resolve are left out.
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
import javax.tools.*;

public class UseOracle extends TreePathScanner<Void, Void> {
    final JavacTask task;
    final Trees trees;
    final CompilationUnitTree unit;
    final String path, source;
    final Set<String> lines = new LinkedHashSet<>();

    UseOracle(JavacTask task, CompilationUnitTree unit, Path root) throws IOException {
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
        files.setLocationFromPaths(StandardLocation.CLASS_PATH, List.of());
        List<String> options = List.of("-proc:none", "-nowarn", "-Xmaxerrs", "1000000",
                "-XDshould-stop.ifError=ATTR", "-XDshould-stop.ifNoError=ATTR");
        JavacTask task = (JavacTask) compiler.getTask(
                null, files, ignored, options, null, files.getJavaFileObjectsFromPaths(sources));
        Iterable<? extends CompilationUnitTree> units = task.parse();
        task.analyze();
        try (Writer out = new BufferedWriter(new OutputStreamWriter(System.out, StandardCharsets.UTF_8))) {
            for (CompilationUnitTree unit : units) {
                UseOracle oracle = new UseOracle(task, unit, root);
                oracle.scan(unit, null);
                for (String line : oracle.lines) out.write(line + "\n");
            }
        }
    }

    @Override
    public Void visitImport(ImportTree tree, Void unused) {
        return null;
    }

    @Override
    public Void visitIdentifier(IdentifierTree tree, Void unused) {
        name(tree, tree.getName().toString());
        return null;
    }

    @Override
    public Void visitMemberSelect(MemberSelectTree tree, Void unused) {
        name(tree, tree.getIdentifier().toString());
        return super.visitMemberSelect(tree, unused);
    }

    @Override
    public Void visitMemberReference(MemberReferenceTree tree, Void unused) {
        if (tree.getMode() == MemberReferenceTree.ReferenceMode.INVOKE) call("reference", tree, tree.getName().toString());
        return super.visitMemberReference(tree, unused);
    }

    @Override
    public Void visitNewClass(NewClassTree tree, Void unused) {
        Tree type = tree.getIdentifier() instanceof ParameterizedTypeTree generic ? generic.getType() : tree.getIdentifier();
        boolean typed = tree.getArguments().stream().map(it -> trees.getTypeMirror(new TreePath(getCurrentPath(), it)))
                .allMatch(it -> it != null && it.getKind() != TypeKind.ERROR);
        if (tree.getClassBody() == null && typed) call("new", type, type.toString().replaceAll(".*\\.", ""));
        return super.visitNewClass(tree, unused);
    }

    void name(Tree tree, String name) {
        Element element = trees.getElement(getCurrentPath());
        if (element == null || Set.of("this", "super", "class").contains(name)) return;
        if (element instanceof TypeElement type && type.asType().getKind() != TypeKind.ERROR) {
            report("type", tree, name, binary(type));
        } else if (element.getKind().isField() && element.getEnclosingElement() instanceof TypeElement owner
                && !binary(owner).equals("Array")) {
            report("field", tree, name, binary(owner) + "." + name);
        }
    }

    void call(String kind, Tree tree, String name) {
        if (!(trees.getElement(getCurrentPath()) instanceof ExecutableElement target)) return;
        if (!(target.getEnclosingElement() instanceof TypeElement declaring)) return;
        List<String> parameters = target.getParameters().stream().map(it -> erased(it.asType())).toList();
        String owner = binary(declaring);
        if (parameters.stream().noneMatch(it -> it.contains("?"))) {
            report(kind, tree, name, owner + "(" + String.join(",", parameters) + ")");
        }
    }

    /** Trees that javac made up have no end, or do not end in their name. */
    void report(String kind, Tree tree, String name, String target) {
        int start = (int) trees.getSourcePositions().getEndPosition(unit, tree) - name.length();
        if (start < 0 || !source.startsWith(name, start)) return;
        long line = unit.getLineMap().getLineNumber(start);
        int column = source.codePointCount((int) unit.getLineMap().getStartPosition(line), start) + 1;
        lines.add(String.join("\t", kind, path, "" + line, "" + column, target));
    }

    String erased(TypeMirror type) {
        TypeMirror bare = task.getTypes().erasure(type);
        if (bare.getKind() == TypeKind.ERROR) return "?";
        if (bare instanceof ArrayType array) return erased(array.getComponentType()) + "[]";
        return bare instanceof DeclaredType declared
                ? binary((TypeElement) declared.asElement()) : bare.getKind().name().toLowerCase(Locale.ROOT);
    }

    String binary(TypeElement type) {
        return task.getElements().getBinaryName(type).toString();
    }
}
