// Prints what libclang says of each name below the working directory. The argument is the folder of
// compile_commands.json. programs.py describes the rows. Namespaces are left out, since they have no one definition.
//
// A use is joined to its symbol by the place of the declaration that it refers to. A template's instantiation has the
// place of its pattern, so it needs no work. Declarations at different places are joined by their USR.

#include <clang-c/CXCompilationDatabase.h>
#include <clang-c/Index.h>

#include <filesystem>
#include <iostream>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace {

using std::string;
namespace fs = std::filesystem;

// A place is "PATH\tLINE\tCOLUMN\tNAME", or empty if it is outside the tree.
struct Use {
  string category, place;
  std::vector<string> targets;
  string usr;
  bool operator<(const Use &other) const { return tie(place, targets) < tie(other.place, other.targets); }
};

const string root = fs::current_path().string() + "/";
std::map<CXFile, string> pathsInUnit;
std::set<string> finishedFiles;
std::map<string, string> symbolAt;
std::set<string> symbolsInTree, declarationRows;
std::set<Use> uses;

string take(CXString text) {
  string result = clang_getCString(text) ? clang_getCString(text) : "";
  clang_disposeString(text);
  return result;
}

const string &pathOf(CXFile file) {
  auto [entry, isNew] = pathsInUnit.try_emplace(file);
  if (isNew && file) {
    string path = fs::weakly_canonical(take(clang_getFileName(file)));
    if (path.rfind(root, 0) == 0) entry->second = path.substr(root.size());
  }
  return entry->second;
}

const string &fileOf(CXCursor cursor) {
  CXFile file;
  clang_getFileLocation(clang_getCursorLocation(cursor), &file, nullptr, nullptr, nullptr);
  return pathOf(file);
}

// Without a tag or template arguments: a class template's constructor is spelt `Foo<T>`.
string nameOf(CXCursor declaration) {
  string name = take(clang_getCursorSpelling(declaration));
  return name.substr(0, name.find_first_of("<\t\n"));
}

string placeOf(CXCursor cursor, const string &name, decltype(clang_getFileLocation) locate = clang_getFileLocation) {
  CXFile file;
  unsigned line, column;
  locate(clang_getCursorLocation(cursor), &file, &line, &column, nullptr);
  const string &path = pathOf(file);
  return path.empty() ? "" : path + "\t" + std::to_string(line) + "\t" + std::to_string(column) + "\t" + name;
}

string placeOf(CXCursor declaration) { return placeOf(declaration, nameOf(declaration)); }

// The USR of what is not linked has only its file's last name, and may be empty.
string symbolOf(CXCursor declaration) {
  string usr = take(clang_getCursorUSR(declaration));
  if (usr.rfind("c:@", 0) == 0) return usr;
  string place = placeOf(clang_getCanonicalCursor(declaration));
  for (char &letter : place) letter = letter == '\t' ? ':' : letter;
  return place.empty() ? usr : place;
}

bool isClass(CXCursorKind kind) {
  return kind == CXCursor_StructDecl || kind == CXCursor_UnionDecl || kind == CXCursor_ClassDecl ||
         kind == CXCursor_ClassTemplate || kind == CXCursor_ClassTemplatePartialSpecialization;
}

bool isFunction(CXCursorKind kind) {
  return kind == CXCursor_FunctionDecl || kind == CXCursor_CXXMethod || kind == CXCursor_Constructor ||
         kind == CXCursor_Destructor || kind == CXCursor_ConversionFunction || kind == CXCursor_FunctionTemplate;
}

bool isConstructor(CXCursor cursor) {
  return cursor.kind == CXCursor_Constructor || clang_getTemplateCursorKind(cursor) == CXCursor_Constructor;
}

void declare(CXCursor cursor) {
  string name = nameOf(cursor), place = placeOf(cursor), symbol = symbolOf(cursor);
  if (name.empty() || place.empty()) return;
  symbol = symbolAt.try_emplace(place, symbol).first->second;
  symbolsInTree.insert(symbol);
  string owner = isConstructor(cursor) ? "\t" + symbolOf(clang_getCursorSemanticParent(cursor)) : "";
  declarationRows.insert(place + "\t" + symbol + owner);
  // What a macro declares is declared both where the macro is used and where the name is written.
  string written = placeOf(cursor, name, clang_getSpellingLocation);
  if (!written.empty()) declarationRows.insert(written + "\t" + symbol + owner);
  // With `typedef struct list list`, the struct is as good an answer as the typedef.
  if (cursor.kind == CXCursor_TypedefDecl) {
    CXCursor tag = clang_getTypeDeclaration(clang_getCanonicalType(clang_getTypedefDeclUnderlyingType(cursor)));
    if (nameOf(tag) == name && !placeOf(tag).empty()) declarationRows.insert(placeOf(tag) + "\t" + symbol);
  }
  // So is a specialisation for its template, as the compiler names the template whichever one it picks.
  CXCursor pattern = clang_getSpecializedCursorTemplate(cursor);
  if (isClass(cursor.kind) && isClass(pattern.kind) && !fileOf(pattern).empty())
    declarationRows.insert(place + "\t" + symbolOf(pattern));
}

bool followsQualifier(CXCursor cursor) {
  CXFile file;
  unsigned offset;
  clang_getFileLocation(clang_getCursorLocation(cursor), &file, nullptr, nullptr, &offset);
  const char *text = clang_getFileContents(clang_Cursor_getTranslationUnit(cursor), file, nullptr);
  return text && offset >= 2 && text[offset - 1] == ':' && text[offset - 2] == ':';
}

string categoryOf(CXCursor use, CXCursor target) {
  if (followsQualifier(use)) return "qualified";
  CXCursorKind kind = target.kind, owner = clang_getCursorSemanticParent(target).kind;
  if (isClass(owner) && (isFunction(kind) || kind == CXCursor_FieldDecl || kind == CXCursor_VarDecl)) return "member";
  bool isParameter = kind == CXCursor_ParmDecl || kind == CXCursor_TemplateTypeParameter ||
                     kind == CXCursor_NonTypeTemplateParameter || kind == CXCursor_TemplateTemplateParameter;
  return isParameter || kind == CXCursor_LabelStmt || isFunction(owner) ? "local" : "global";
}

void use(CXCursor cursor) {
  CXCursor target = clang_getCursorReferenced(cursor);
  // A call that depends on a template's parameter has only a set of candidates.
  if (clang_isInvalid(target.kind) || target.kind == CXCursor_OverloadedDeclRef) return;
  string name = nameOf(target), place = placeOf(cursor, name);
  if (place.empty() || clang_isInvalidDeclaration(target)) return;
  Use found{categoryOf(cursor, target), place, {placeOf(target)}, take(clang_getCursorUSR(target))};
  // `Foo(1)` is a use of the class and a call of a constructor, at one place. The class comes first.
  if (isConstructor(target)) {
    CXCursor owner = clang_getCursorSemanticParent(target);
    found.category = categoryOf(cursor, owner);
    found.targets.insert(found.targets.begin(), placeOf(owner));
  }
  // The compiler declares a built-in function where it is first used.
  if (found.targets[0] == place && target.kind == CXCursor_FunctionDecl) found.targets[0] = "";
  uses.insert(found);
}

CXChildVisitResult visit(CXCursor cursor, CXCursor parent, CXClientData) {
  if (parent.kind == CXCursor_TranslationUnit) {
    const string &path = fileOf(cursor);
    // What a header defines may differ between units, so only the bodies in a finished one are skipped.
    if (path.empty() || (finishedFiles.count(path) && cursor.kind == CXCursor_Namespace)) return CXChildVisit_Continue;
  }
  switch (cursor.kind) {
  case CXCursor_Namespace:
  case CXCursor_NamespaceAlias:
  case CXCursor_UsingDeclaration:
  case CXCursor_UsingDirective:
    break;
  case CXCursor_MacroDefinition:
  case CXCursor_LabelStmt:
    declare(cursor);
    break;
  case CXCursor_CallExpr:
    if (isConstructor(clang_getCursorReferenced(cursor))) use(cursor);
    break;
  case CXCursor_DeclRefExpr:
  case CXCursor_MemberRefExpr:
  case CXCursor_MemberRef:
  case CXCursor_TypeRef:
  case CXCursor_TemplateRef:
  case CXCursor_VariableRef:
  case CXCursor_LabelRef:
  case CXCursor_MacroExpansion:
    use(cursor);
    break;
  default:
    if (clang_isDeclaration(cursor.kind)) declare(cursor);
  }
  return CXChildVisit_Recurse;
}

void read(CXIndex index, CXCompileCommand command) {
  std::vector<string> words;
  for (unsigned i = 0; i < clang_CompileCommand_getNumArgs(command); i++)
    words.push_back(take(clang_CompileCommand_getArg(command, i)));
  std::vector<const char *> arguments;
  for (const string &word : words) arguments.push_back(word.c_str());
  fs::current_path(take(clang_CompileCommand_getDirectory(command)));
  CXTranslationUnit unit;
  unsigned options = CXTranslationUnit_DetailedPreprocessingRecord | CXTranslationUnit_KeepGoing;
  if (clang_parseTranslationUnit2(index, nullptr, &arguments[1], arguments.size() - 1, nullptr, 0, options, &unit))
    throw std::runtime_error("cannot parse " + take(clang_CompileCommand_getFilename(command)));
  for (unsigned i = 0; i < clang_getNumDiagnostics(unit); i++) {
    CXDiagnostic fault = clang_getDiagnostic(unit, i);
    if (clang_getDiagnosticSeverity(fault) >= CXDiagnostic_Error)
      std::cerr << take(clang_formatDiagnostic(fault, clang_defaultDiagnosticDisplayOptions())) << "\n";
    clang_disposeDiagnostic(fault);
  }
  clang_visitChildren(clang_getTranslationUnitCursor(unit), visit, nullptr);
  for (const auto &[file, path] : pathsInUnit) finishedFiles.insert(path);
  pathsInUnit.clear();
  clang_disposeTranslationUnit(unit);
}

void print(const Use &found) {
  string symbols;
  for (const string &target : found.targets)
    if (symbolAt.count(target)) symbols += "\t" + symbolAt[target];
  // The tree may define what a header outside it declares.
  if (found.targets[0].empty() && symbolsInTree.count(found.usr)) symbols = "\t" + found.usr;
  bool isExternal = found.targets[0].empty() && symbols.empty();
  std::cout << (isExternal ? "external" : found.category) << "\t" << found.place << symbols << "\n";
}

}  // namespace

int main(int, char **arguments) {
  CXCompilationDatabase_Error error;
  CXCompilationDatabase database = clang_CompilationDatabase_fromDirectory(arguments[1], &error);
  if (error) return 1;
  CXCompileCommands commands = clang_CompilationDatabase_getAllCompileCommands(database);
  CXIndex index = clang_createIndex(0, 0);
  for (unsigned i = 0; i < clang_CompileCommands_getSize(commands); i++)
    read(index, clang_CompileCommands_getCommand(commands, i));
  for (const string &row : declarationRows) std::cout << "declaration\t" << row << "\n";
  for (const Use &found : uses) print(found);
}
