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

(namespace_use_clause . [(name) (qualified_name)] @import)
(include_expression [(string) (encapsed_string)] @import)
(include_once_expression [(string) (encapsed_string)] @import)
(require_expression [(string) (encapsed_string)] @import)
(require_once_expression [(string) (encapsed_string)] @import)
