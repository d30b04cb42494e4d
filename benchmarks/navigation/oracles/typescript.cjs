// Prints what the TypeScript compiler says of each name in the project of the working directory.
// programs.py describes the rows. A symbol is named by its first declaration.

const path = require("node:path");
const ts = require("typescript");

const root = process.cwd() + path.sep;
const host = {
  ...ts.sys,
  onUnRecoverableConfigFileDiagnostic(fault) {
    throw new Error(ts.flattenDiagnosticMessageText(fault.messageText, "\n"));
  },
};
const project = ts.getParsedCommandLineOfConfigFile(path.resolve(process.argv[2] ?? "tsconfig.json"), {}, host);
const program = ts.createProgram(project.fileNames, project.options);
const checker = program.getTypeChecker();
const rows = new Set();

const MEMBER = ts.SymbolFlags.ClassMember | ts.SymbolFlags.EnumMember;
const QUALIFIER = ts.SymbolFlags.Module | ts.SymbolFlags.Enum | ts.SymbolFlags.Class;

const isInTree = (node) => node.getSourceFile().fileName.startsWith(root);
const nameOf = (declaration) => ts.getNameOfDeclaration(declaration) ?? declaration;
const original = (symbol) => (symbol?.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol);

function place(node) {
  const file = node.getSourceFile();
  const { line, character } = file.getLineAndCharacterOfPosition(node.getStart());
  return [file.fileName.slice(root.length), node === file ? 0 : line + 1, character + 1].join("\t");
}

// Prints the declarations of a symbol that are in the tree, and returns its name in the rows, if there are any.
function declare(declarations) {
  const names = declarations.filter(isInTree).map(nameOf);
  if (names.length === 0) return [];
  // `{ a }` has two declarations at one place: of a property, and of the variable that a pattern binds.
  const symbol = `${place(names[0]).replaceAll("\t", ":")}:${declarations[0].kind}`;
  for (const name of names) {
    rows.add(["declaration", place(name), ts.isMemberName(name) ? name.text : "", symbol].join("\t"));
  }
  return [symbol];
}

// The properties of that name in the type that an object literal must have, or that a pattern takes apart.
function propertiesOf(type, name) {
  const members = !type ? [] : type.isUnion() ? type.types : [type];
  return members.map((member) => checker.getApparentType(member).getProperty(name)).filter(Boolean);
}

function meaningsOf(name) {
  const { parent } = name;
  const own = checker.getSymbolAtLocation(name);
  if (ts.isObjectLiteralExpression(parent.parent ?? parent) && parent.name === name) {
    const keys = propertiesOf(checker.getContextualType(parent.parent), name.text);
    if (ts.isShorthandPropertyAssignment(parent)) return [checker.getShorthandAssignmentValueSymbol(parent), ...keys];
    const declaredElsewhere = keys.filter((key) => !key.declarations?.includes(parent));
    if (declaredElsewhere.length > 0) return declaredElsewhere;
  }
  if (ts.isBindingElement(parent) && ts.isObjectBindingPattern(parent.parent) && !parent.propertyName) {
    if (parent.name === name) return [own, ...propertiesOf(checker.getTypeAtLocation(parent.parent), name.text)];
  }
  return [own];
}

function categoryOf(name, symbol) {
  const { parent } = name;
  if (ts.isQualifiedName(parent) && parent.right === name) return "qualified";
  if (ts.isPropertyAccessExpression(parent) && parent.name === name) {
    const left = original(checker.getSymbolAtLocation(parent.expression));
    const isValue = [ts.SyntaxKind.ThisKeyword, ts.SyntaxKind.SuperKeyword].includes(parent.expression.kind);
    return left?.flags & QUALIFIER && !isValue ? "qualified" : "member";
  }
  if (symbol.flags & MEMBER && !ts.isParameter(symbol.declarations[0])) return "member";
  const isLocal = ts.findAncestor(symbol.declarations[0].parent, (node) => ts.isFunctionLike(node) || ts.isBlock(node));
  return isLocal || symbol.flags & ts.SymbolFlags.TypeParameter ? "local" : "global";
}

function report(name) {
  // A property of a union, or of a mapped type, stands for those that it was made from.
  const symbols = meaningsOf(name)
    .map(original)
    .flatMap((symbol) => (symbol ? checker.getRootSymbols(symbol) : []))
    .filter((symbol) => symbol.declarations?.length > 0);
  if (symbols.length === 0) return;
  const { parent } = name;
  // A name that only an index signature allows has no definition.
  if (symbols[0].declarations.some(ts.isIndexSignatureDeclaration) || symbols[0].name === "__index") return;
  const meanings = symbols.flatMap((symbol) => declare(symbol.declarations));
  const callee = ts.isPropertyAccessExpression(parent) && parent.name === name ? parent : name;
  if (ts.isNewExpression(callee.parent) && callee.parent.expression === callee) {
    const classes = symbols[0].declarations.filter(ts.isClassLike);
    meanings.push(...declare(classes.flatMap((found) => found.members.filter(ts.isConstructorDeclaration))));
  }
  const inTree = symbols[0].declarations.filter(isInTree).length;
  // What the tree only adds to, as with `declare global { interface Window {...} }`, is neither ours nor external.
  if (inTree > 0 && inTree < symbols[0].declarations.length) return;
  if (inTree === 0 && meanings.length > 0) return;
  const category = inTree > 0 ? categoryOf(name, symbols[0]) : "external";
  rows.add([category, place(name), name.text, ...meanings].join("\t"));
}

function visit(node) {
  if (ts.isMemberName(node) && node.text !== "this" && node.text !== "const") report(node);
  ts.forEachChild(node, visit);
}

program.getSourceFiles().filter(isInTree).forEach(visit);
process.stdout.write([...rows].join("\n") + "\n");
