/*
 * Fields: lists the fields that have an initial value, each with an edit that changes the value.
 *
 *   java Fields ENCODING CLASSPATH SOURCE_FILE... > out.tsv
 *
 * One line for each field: kind (constant, enum argument, static field, instance field), path, line, name, the
 * start and end of an expression in UTF-16 units, and its replacement, in which `%s` is the expression.
 */

import com.sun.source.tree.*;
import com.sun.source.util.*;
import java.io.IOException;
import java.nio.charset.Charset;
import java.util.*;
import javax.lang.model.element.*;
import javax.lang.model.type.*;
import javax.tools.*;

public class Fields extends TreePathScanner<Void, Void> {
    record Edit(Tree expression, String replacement) {}

    final Trees trees;

    Fields(Trees trees) {
        this.trees = trees;
    }

    public static void main(String[] args) throws IOException {
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        StandardJavaFileManager files = compiler.getStandardFileManager(null, null, Charset.forName(args[0]));
        List<String> options = List.of("-proc:none", "-nowarn", "-cp", args[1]);
        List<String> sources = Arrays.asList(args).subList(2, args.length);
        JavacTask task = (JavacTask) compiler.getTask(
                null, files, null, options, null, files.getJavaFileObjectsFromStrings(sources));
        Iterable<? extends CompilationUnitTree> units = task.parse();
        task.analyze();
        for (CompilationUnitTree unit : units) new Fields(Trees.instance(task)).scan(unit, null);
    }

    @Override
    public Void visitVariable(VariableTree tree, Void unused) {
        VariableElement variable = (VariableElement) trees.getElement(getCurrentPath());
        if (variable.getKind().isField() && tree.getInitializer() != null) {
            Edit edit = firstEdit(new TreePath(getCurrentPath(), tree.getInitializer()));
            if (edit == null && variable.getKind() != ElementKind.ENUM_CONSTANT) {
                edit = new Edit(tree.getInitializer(), "null");
            }
            if (edit != null) print(variable, edit);
        }
        return super.visitVariable(tree, unused);
    }

    /** Changes the first primitive or string that the initialiser computes, if there is one. */
    Edit firstEdit(TreePath initializer) {
        List<Edit> edits = new ArrayList<>();
        new TreeScanner<Void, Void>() {
            @Override
            public Void scan(Tree tree, Void unused) {
                boolean runsLater = tree instanceof LambdaExpressionTree || tree instanceof ClassTree;
                if (tree == null || runsLater || !edits.isEmpty()) return null;
                String replacement = replacement(TreePath.getPath(initializer, tree));
                if (replacement != null) edits.add(new Edit(tree, replacement));
                return super.scan(tree, unused);
            }
        }.scan(initializer.getLeaf(), null);
        return edits.isEmpty() ? null : edits.get(0);
    }

    /** Each replacement is a constant expression if the original is one. */
    String replacement(TreePath expression) {
        TypeMirror type = trees.getTypeMirror(expression);
        boolean isType = expression.getLeaf() instanceof PrimitiveTypeTree
                || trees.getElement(expression) instanceof TypeElement;
        if (type == null || isType) return null;
        if (type.getKind() == TypeKind.BOOLEAN) return "(!(%s))";
        if (type.getKind().isPrimitive()) {
            return "((" + type.getKind().name().toLowerCase(Locale.ROOT) + ") ((%s) + 1))";
        }
        String name = type instanceof DeclaredType declared ? declared.asElement().toString() : "";
        return name.equals("java.lang.String") ? "((%s) + 'x')" : null;
    }

    void print(VariableElement field, Edit edit) {
        CompilationUnitTree unit = getCurrentPath().getCompilationUnit();
        long start = trees.getSourcePositions().getStartPosition(unit, edit.expression());
        long end = trees.getSourcePositions().getEndPosition(unit, edit.expression());
        String place = unit.getSourceFile().getName() + "\t" + unit.getLineMap().getLineNumber(start);
        String span = start + "\t" + end;
        System.out.println(String.join("\t", kind(field), place, field.getSimpleName(), span, edit.replacement()));
    }

    static String kind(VariableElement field) {
        if (field.getKind() == ElementKind.ENUM_CONSTANT) return "enum argument";
        if (field.getConstantValue() != null) return "constant";
        return field.getModifiers().contains(Modifier.STATIC) ? "static field" : "instance field";
    }
}
