// Prints what javac says of each name in the sources below the working directory. The arguments are javac's.
// programs.py describes the rows. Names of packages are left out, since a package has no one definition.

import com.sun.source.tree.*;
import com.sun.source.util.*;
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.util.*;
import java.util.regex.*;
import javax.lang.model.element.*;
import javax.lang.model.type.TypeKind;
import javax.lang.model.util.ElementFilter;
import javax.tools.*;

public class Javac extends TreePathScanner<Void, Void> {
    private static final Path ROOT = Path.of("").toAbsolutePath();
    private static final PrintWriter OUTPUT = new PrintWriter(System.out, false, StandardCharsets.UTF_8);
    private static final Map<Element, Integer> SYMBOLS = new IdentityHashMap<>();
    private static final Set<Element> TOP_LEVEL_TYPES = new HashSet<>();

    private final Trees trees;
    private final CompilationUnitTree unit;
    private final String text;
    private final Path path;

    public static void main(String[] arguments) throws IOException {
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        List<Path> sources = Files.walk(ROOT)
                .filter(file -> file.toString().endsWith(".java") && !file.endsWith("module-info.java"))
                .sorted()
                .toList();
        var files = compiler.getStandardFileManager(null, null, StandardCharsets.UTF_8);
        List<String> options = new ArrayList<>(List.of("-proc:none", "-nowarn"));
        options.addAll(List.of(arguments));
        var task = (JavacTask)
                compiler.getTask(null, files, null, options, null, files.getJavaFileObjectsFromPaths(sources));
        var units = task.parse();
        task.analyze();
        Trees trees = Trees.instance(task);
        for (var unit : units) {
            unit.getTypeDecls().forEach(type -> TOP_LEVEL_TYPES.add(trees.getElement(trees.getPath(unit, type))));
        }
        for (var unit : units) {
            new Javac(trees, unit).scan(unit, null);
        }
        OUTPUT.flush();
    }

    private Javac(Trees trees, CompilationUnitTree unit) throws IOException {
        this.trees = trees;
        this.unit = unit;
        text = unit.getSourceFile().getCharContent(true).toString();
        path = ROOT.relativize(Path.of(unit.getSourceFile().toUri()));
    }

    @Override
    public Void visitClass(ClassTree tree, Void unused) {
        declare(tree.getSimpleName(), Math.max(start(tree), end(tree.getModifiers())));
        return super.visitClass(tree, unused);
    }

    @Override
    public Void visitMethod(MethodTree tree, Void unused) {
        if (end(tree) < 0) {
            return null; // A constructor that the compiler added.
        }
        Element method = trees.getElement(getCurrentPath());
        int from = Math.max(start(tree), Math.max(end(tree.getModifiers()), end(tree.getReturnType())));
        if (method != null && method.getKind() == ElementKind.CONSTRUCTOR) {
            Element type = method.getEnclosingElement();
            row("declaration", find(type.getSimpleName(), from), type.getSimpleName(), method, type);
        } else {
            declare(tree.getName(), from);
        }
        return super.visitMethod(tree, unused);
    }

    @Override
    public Void visitVariable(VariableTree tree, Void unused) {
        // The type ends after the name in `int a[]`, and is not written for a lambda's parameter or an enum's constant.
        Tree type = tree.getType();
        while (type instanceof ArrayTypeTree array) {
            type = array.getType();
        }
        Element variable = trees.getElement(getCurrentPath());
        boolean isConstant = variable != null && variable.getKind() == ElementKind.ENUM_CONSTANT;
        int at = find(tree.getName(), isConstant ? start(tree) : Math.max(start(tree), end(type)));
        if (variable != null) {
            row("declaration", at, tree.getName(), variable);
        }
        if (variable != null && variable.getEnclosingElement() instanceof TypeElement owner) {
            for (var component : owner.getRecordComponents()) {
                if (component.getSimpleName().equals(tree.getName())) {
                    row("declaration", at, tree.getName(), component.getAccessor(), variable);
                }
            }
        }
        return super.visitVariable(tree, unused);
    }

    @Override
    public Void visitTypeParameter(TypeParameterTree tree, Void unused) {
        declare(tree.getName(), start(tree));
        return super.visitTypeParameter(tree, unused);
    }

    @Override
    public Void visitIdentifier(IdentifierTree tree, Void unused) {
        use(tree, tree.getName(), null);
        return null;
    }

    @Override
    public Void visitMemberSelect(MemberSelectTree tree, Void unused) {
        use(tree, tree.getIdentifier(), tree.getExpression());
        return super.visitMemberSelect(tree, unused);
    }

    @Override
    public Void visitMemberReference(MemberReferenceTree tree, Void unused) {
        use(tree, tree.getName(), tree.getQualifierExpression());
        return super.visitMemberReference(tree, unused);
    }

    private void declare(Name name, int from) {
        Element element = trees.getElement(getCurrentPath());
        if (element != null && !name.isEmpty()) {
            row("declaration", find(name, from), name, element);
        }
    }

    private void use(Tree tree, Name name, Tree before) {
        Element element = trees.getElement(getCurrentPath());
        if (element == null || element instanceof PackageElement || element.asType().getKind() == TypeKind.ERROR
                || end(tree) < 0 || Set.of("this", "super", "class").contains(name.toString())) {
            return;
        }
        TreePath around = getCurrentPath().getParentPath();
        if (around.getLeaf() instanceof ParameterizedTypeTree generic && generic.getType() == tree) {
            tree = generic;
            around = around.getParentPath();
        }
        List<Element> meanings = new ArrayList<>(List.of(element));
        if (around.getLeaf() instanceof NewClassTree creation && creation.getIdentifier() == tree) {
            if (creation.getClassBody() == null) {
                meanings.add(trees.getElement(around));
            } else {
                meanings.addAll(ElementFilter.constructorsIn(element.getEnclosedElements()));
            }
        }
        int at = end(getCurrentPath().getLeaf()) - name.length();
        row(category(element, before), at, name, meanings.toArray(Element[]::new));
    }

    private String category(Element element, Tree before) {
        Element outermost = element;
        while (outermost.getEnclosingElement() != null
                && !(outermost.getEnclosingElement() instanceof PackageElement)) {
            outermost = outermost.getEnclosingElement();
        }
        if (!TOP_LEVEL_TYPES.contains(outermost)) {
            return "external";
        }
        if (before != null) {
            Element left = trees.getElement(new TreePath(getCurrentPath(), before));
            return left instanceof TypeElement || left instanceof PackageElement ? "qualified" : "member";
        }
        if (element instanceof TypeElement type) {
            return type.getNestingKind() == NestingKind.LOCAL ? "local" : "global";
        }
        return element.getKind().isField() || element instanceof ExecutableElement ? "member" : "local";
    }

    /** Where a name is next written, outside comments. The tree API does not say where a declaration's name is. */
    private int find(Name name, int from) {
        String word = "(?<![\\w$])(" + Pattern.quote(name.toString()) + ")(?![\\w$])";
        Matcher next = Pattern.compile("//.*|/\\*(?s:.*?)\\*/|" + word).matcher(text);
        for (int at = Math.max(from, 0); next.find(at); at = next.end()) {
            if (next.group(1) != null) {
                return next.start();
            }
        }
        return -1;
    }

    private int start(Tree tree) {
        return (int) trees.getSourcePositions().getStartPosition(unit, tree);
    }

    private int end(Tree tree) {
        return tree == null ? -1 : (int) trees.getSourcePositions().getEndPosition(unit, tree);
    }

    private void row(String category, int offset, Name name, Element... meanings) {
        if (offset < 0) {
            return;
        }
        long line = unit.getLineMap().getLineNumber(offset);
        long column = offset - unit.getLineMap().getStartPosition(line) + 1;
        OUTPUT.print(category + "\t" + path + "\t" + line + "\t" + column + "\t" + name);
        for (Element meaning : meanings) {
            OUTPUT.print("\t" + SYMBOLS.computeIfAbsent(meaning, unused -> SYMBOLS.size()));
        }
        OUTPUT.print("\n");
    }
}
