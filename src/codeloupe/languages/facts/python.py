"""The facts of Python."""

from tree_sitter import Node

from codeloupe.languages.facts.model import UNKNOWN, Term
from codeloupe.languages.facts.reader import FactReader


class Reader(FactReader):
    term_identifier = FactReader.name
    term_type = term_parenthesized_expression = FactReader.inner

    def term_attribute(self, node: Node) -> Term:
        return self.field(node, "attribute")

    def term_call(self, node: Node) -> Term:
        return "call", self.field(node, "function")

    def term_string(self, node: Node) -> Term:
        return "str"

    def on_attribute(self, node: Node) -> None:
        self.note(node.child_by_field_name("attribute"), receiver=self.field(node, "object") or UNKNOWN)

    def on_assignment(self, node: Node) -> None:
        left = node.child_by_field_name("left")
        name = left.child_by_field_name("attribute") if left and left.type == "attribute" else left
        self.note(name, "write", type=self.field(node, "type"), value=self.field(node, "right"))

    def on_typed_parameter(self, node: Node) -> None:
        self.note(node.named_children[0], type=self.field(node, "type"))

    def on_function_definition(self, node: Node) -> None:
        self.note(node.child_by_field_name("name"), type=self.field(node, "return_type"))
        parameters = node.child_by_field_name("parameters")
        if parameters and parameters.named_children and self.word(parameters.named_children[0]) == "self":
            self.note(parameters.named_children[0], type=("this",))

    def on_class_definition(self, node: Node) -> None:
        bases = node.child_by_field_name("superclasses")
        self.note(node.child_by_field_name("name"), bases=self.terms(bases.named_children) if bases else ())

    def on_import_from_statement(self, node: Node) -> None:
        source = node.child_by_field_name("module_name")
        for each in node.children_by_field_name("name") if source else ():
            name, alias = each.child_by_field_name("name") or each, each.child_by_field_name("alias")
            target = "member", ("module", self.word(source or node)), self.word(name)
            self.bind(self.word(alias or name), target, name)
            self.note(name, means=target)
            self.note(alias, means=target)
