(comment) @comment
[(string) (encapsed_string) (heredoc) (nowdoc) (shell_command_expression) (text)] @string
(encapsed_string [(variable_name) (member_access_expression) (member_call_expression) (subscript_expression)] @code)
(heredoc_body [(variable_name) (member_access_expression) (member_call_expression) (subscript_expression)] @code)

(namespace_definition name: (namespace_name (name) @name .)) @definition.namespace
(class_declaration name: (_) @name) @definition.class
(interface_declaration name: (_) @name) @definition.interface
(trait_declaration name: (_) @name) @definition.trait
(enum_declaration name: (_) @name) @definition.enum
(enum_case name: (_) @name) @definition.enumerator
(function_definition name: (_) @name) @definition.function
(method_declaration name: (_) @name body: (_)) @definition.method
(method_declaration name: (_) @name !body) @declaration.method
(const_element . (name) @name) @definition.constant
(property_declaration (property_element name: (variable_name (name) @name))) @definition.field

[(anonymous_function) (arrow_function)] @closure

(simple_parameter name: (_) @parameter) @whole
(variadic_parameter name: (_) @parameter) @whole
(property_promotion_parameter name: (_) @member) @whole
(assignment_expression left: [(variable_name) (list_literal)] @variable.function) @whole
(static_variable_declaration name: (_) @variable.function) @whole
(foreach_statement "as" . (variable_name) @variable.function)
(foreach_statement (pair (variable_name) @variable.function))
(catch_clause name: (_) @variable.function)
(global_declaration (variable_name) @outer)

(function_call_expression function: [(name) @call (qualified_name (name) @call .)])
(member_call_expression name: (name) @call)
(nullsafe_member_call_expression name: (name) @call)
(scoped_call_expression name: (name) @call)
(object_creation_expression [(name) @call (qualified_name (name) @call .)])

(namespace_use_declaration [(namespace_name) @import (namespace_use_clause [(name) (qualified_name)] @import !alias)])
(namespace_use_declaration (namespace_use_clause . [(name) (qualified_name)] @import alias: (_)))
(include_expression [(string) (encapsed_string)] @import)
(include_once_expression [(string) (encapsed_string)] @import)
(require_expression [(string) (encapsed_string)] @import)
(require_once_expression [(string) (encapsed_string)] @import)

; Facts
(program (namespace_definition name: (_) @package !body))
(namespace_use_clause . [(name) (qualified_name)] @target alias: (_) @alias)
(namespace_use_clause [(name) (qualified_name)] @target !alias)
(namespace_use_declaration (namespace_use_clause . (name) @root))
(namespace_use_declaration (namespace_use_clause (qualified_name (namespace_name . (name) @root))))
(namespace_use_declaration (namespace_name . (name) @root))
(namespace_use_declaration (namespace_name) @qualifier (namespace_use_group
  (namespace_use_clause . [(name) @name (qualified_name (namespace_name . (name) @name))])))
(namespace_name) @term.path
(qualified_name (namespace_name) @qualifier (name) @name) @term
(qualified_name . "\\" . (name) @name @root) @term
(qualified_name . "\\" . (namespace_name . (name) @root))
((variable_name) @term.this (#eq? @term.this "$this"))
((named_type) @term.this (#any-of? @term.this "self" "static"))
(relative_scope ["self" "static"]) @term.this
(relative_scope "parent") @term.super
[(variable_name) (parenthesized_expression) (named_type) (optional_type)] @term
(object_creation_expression) @term.of
(function_call_expression) @term.call
(member_call_expression object: (_) @receiver name: (name) @name) @term.call
(nullsafe_member_call_expression object: (_) @receiver name: (name) @name) @term.call
(member_access_expression object: (_) @receiver name: (name) @name) @term
(nullsafe_member_access_expression object: (_) @receiver name: (name) @name) @term
(scoped_call_expression scope: (_) @qualifier name: (name) @name) @term.call
(scoped_property_access_expression scope: (_) @qualifier name: (_) @name) @term
(class_constant_access_expression . (_) @qualifier . (name) @name) @term
(object_creation_expression . [(name) (qualified_name)] @mark.type)
(argument name: (_) @mark.keyword)
(function_call_expression function: (_) @receiver arguments: (arguments (argument name: (_) @name)))
(object_creation_expression . (_) @receiver (arguments (argument name: (_) @name)))
(member_call_expression name: (_) @receiver arguments: (arguments (argument name: (_) @name)))
(nullsafe_member_call_expression name: (_) @receiver arguments: (arguments (argument name: (_) @name)))
(scoped_call_expression name: (_) @receiver arguments: (arguments (argument name: (_) @name)))
(assignment_expression left: (_) @mark.write)
(reference_assignment_expression left: (_) @mark.write)
(list_literal (_) @mark.write . ["," "]" ")"])
(augmented_assignment_expression left: (_) @mark.write)
(update_expression argument: (_) @mark.write)

(class_declaration name: (_) @name [(base_clause (_) @base) (class_interface_clause (_) @base)])
(class_declaration name: (_) @name body: (_ (use_declaration [(name) (qualified_name)] @base)))
(interface_declaration name: (_) @name (base_clause (_) @base))
(enum_declaration name: (_) @name (class_interface_clause (_) @base))
(anonymous_class) @unnamed
(anonymous_class [(base_clause (_) @base) (class_interface_clause (_) @base)]) @unnamed
(function_definition name: (_) @name return_type: (_) @type)
(method_declaration name: (_) @name return_type: (_) @type)
(property_declaration type: (_) @type (property_element name: (_) @name))
(simple_parameter type: (_) @type name: (_) @name)
(property_promotion_parameter type: (_) @type name: (_) @name)
(catch_clause type: (type_list . (_) @type .) name: (_) @name)
(assignment_expression left: (variable_name) @name right: (_) @value)
