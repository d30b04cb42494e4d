; Follows ecmascript.scm.

(abstract_class_declaration name: (_) @name) @definition.class
(interface_declaration name: (_) @name) @definition.interface
(enum_declaration name: (_) @name) @definition.enum
(enum_body name: (property_identifier) @name @definition.enumerator)
(enum_assignment name: (property_identifier) @name) @definition.enumerator
(type_alias_declaration name: (_) @name) @definition.type
(internal_module name: [(identifier) @name (nested_identifier property: (_) @name)]) @definition.namespace
(module name: (identifier) @name) @definition.namespace
(internal_module body: (_) @open)
(module body: (_) @open)
(ambient_declaration (statement_block) @open)
(function_signature name: (_) @name) @declaration.function
(method_signature name: [(property_identifier) (private_property_identifier)] @name) @declaration.method
(abstract_method_signature name: (property_identifier) @name) @declaration.method
(property_signature name: (property_identifier) @name) @definition.field
(required_parameter [(accessibility_modifier) (override_modifier) "readonly"] pattern: (identifier) @member) @whole
(optional_parameter [(accessibility_modifier) (override_modifier) "readonly"] pattern: (identifier) @member) @whole
(public_field_definition name: [(property_identifier) (private_property_identifier)] @variable) @whole

[(function_type) (constructor_type) (call_signature) (construct_signature)] @function
(required_parameter pattern: (_) @parameter @blank) @whole
(optional_parameter pattern: (_) @parameter @blank) @whole
[(type_alias_declaration) (index_signature)] @block
(type_parameter name: (_) @parameter.block)
(mapped_type_clause name: (_) @parameter)
(index_signature name: (_) @parameter)
