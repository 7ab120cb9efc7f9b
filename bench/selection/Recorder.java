/*
 * Recorder: an agent that writes down which methods of a project ran.
 *
 *   java -javaagent:recorder.jar -Drecorder.classes=CLASSES_DIR -Drecorder.output=OUT_FILE ...
 *
 * One line for each method of a class under CLASSES_DIR that was entered: source file under its root, class,
 * method, lowest line, highest line. Synthetic classes and methods are left out, except for lambdas.
 */

import java.io.*;
import java.lang.instrument.*;
import java.nio.file.*;
import java.security.ProtectionDomain;
import java.util.*;
import org.objectweb.asm.*;
import org.objectweb.asm.tree.*;

public class Recorder implements ClassFileTransformer {
    /** The flags live here, since a field added to a project's class would show to its tests by reflection. */
    public static final boolean[] ENTERED = new boolean[1 << 20];

    final List<String> methods = new ArrayList<>();
    final File classes = new File(System.getProperty("recorder.classes"));
    final Path output = Path.of(System.getProperty("recorder.output"));

    public static void premain(String arguments, Instrumentation instrumentation) {
        Recorder recorder = new Recorder();
        instrumentation.addTransformer(recorder);
        Runtime.getRuntime().addShutdownHook(new Thread(recorder::write));
    }

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
        if (loader == null || !new File(classes, name + ".class").exists()) return null;
        try {
            return instrument(bytes);
        } catch (RuntimeException error) {
            // The JVM would ignore this, and the recording would silently lack the class.
            error.printStackTrace();
            Runtime.getRuntime().halt(2);
            return null;
        }
    }

    byte[] instrument(byte[] bytes) {
        ClassNode type = new ClassNode();
        new ClassReader(bytes).accept(type, 0);
        if (isSynthetic(type.access)) return null;
        for (MethodNode method : type.methods) {
            if (isSynthetic(method.access) && !method.name.startsWith("lambda$")) continue;
            IntSummaryStatistics lines = lines(method);
            if (lines.getCount() == 0) continue;
            method.instructions.insert(probe(register(type, method, lines)));
        }
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        type.accept(writer);
        return writer.toByteArray();
    }

    static boolean isSynthetic(int access) {
        return (access & Opcodes.ACC_SYNTHETIC) != 0;
    }

    static IntSummaryStatistics lines(MethodNode method) {
        IntSummaryStatistics lines = new IntSummaryStatistics();
        for (AbstractInsnNode instruction : method.instructions) {
            if (instruction instanceof LineNumberNode entry) lines.accept(entry.line);
        }
        return lines;
    }

    /** Returns the method's place in `ENTERED`. */
    synchronized int register(ClassNode type, MethodNode method, IntSummaryStatistics lines) {
        String folder = type.name.substring(0, type.name.lastIndexOf('/') + 1);
        String owner = type.name.replace('/', '.');
        String span = lines.getMin() + "\t" + lines.getMax();
        methods.add(String.join("\t", folder + type.sourceFile, owner, method.name, span));
        return methods.size() - 1;
    }

    /** The code of `ENTERED[place] = true`. */
    static InsnList probe(int place) {
        InsnList code = new InsnList();
        code.add(new FieldInsnNode(Opcodes.GETSTATIC, "Recorder", "ENTERED", "[Z"));
        code.add(new LdcInsnNode(place));
        code.add(new InsnNode(Opcodes.ICONST_1));
        code.add(new InsnNode(Opcodes.BASTORE));
        return code;
    }

    synchronized void write() {
        Set<String> entered = new TreeSet<>();
        for (int place = 0; place < methods.size(); place++) {
            if (ENTERED[place]) entered.add(methods.get(place));
        }
        try {
            Files.write(output, entered);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
