/*
 * Runner: finds and runs test classes on the JUnit Platform.
 *
 *   java Runner list OUT_FILE CLASS...   writes the names of the classes that have tests
 *   java Runner run CLASS                exits with 1 if a test fails
 */

import java.io.*;
import java.nio.file.*;
import java.util.*;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.*;
import org.junit.platform.launcher.core.*;
import org.junit.platform.launcher.listeners.*;

public class Runner {
    public static void main(String[] args) throws IOException {
        Launcher launcher = LauncherFactory.create();
        boolean passed = true;
        if (args[0].equals("list")) {
            List<String> names = Arrays.asList(args).subList(2, args.length);
            Files.write(Path.of(args[1]), names.stream().filter(name -> hasTests(launcher, name)).toList());
        } else {
            passed = run(launcher, args[1]);
        }
        // Tests may leave threads running.
        System.exit(passed ? 0 : 1);
    }

    static boolean hasTests(Launcher launcher, String name) {
        return launcher.discover(request(name)).containsTests();
    }

    static boolean run(Launcher launcher, String name) {
        PrintWriter errors = new PrintWriter(System.err);
        SummaryGeneratingListener listener = new SummaryGeneratingListener();
        launcher.execute(request(name), listener);
        listener.getSummary().printFailuresTo(errors, 5);
        return listener.getSummary().getTotalFailureCount() == 0;
    }

    static LauncherDiscoveryRequest request(String name) {
        return LauncherDiscoveryRequestBuilder.request().selectors(DiscoverySelectors.selectClass(name)).build();
    }
}
