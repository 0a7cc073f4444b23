<?xml version="1.0"?>
<ruleset name="shmbloom">
    <file>.</file>
    <file>../composer</file>
    <file>../../bench/php</file>
    <file>../../tests/frameworks</file>
    <file>../../tests/php</file>
    <file>../../tests/soak</file>
    <arg name="extensions" value="php,inc"/>
    <!-- What phpize leaves. -->
    <exclude-pattern>bindings/php/(build/|run-tests\.php)</exclude-pattern>

    <rule ref="Generic.PHP.Syntax"/>
    <rule ref="PSR12">
        <!-- These are scripts, not autoloaded classes. -->
        <exclude name="PSR1.Files.SideEffects"/>
    </rule>

    <!-- A stub holds all of an extension's classes, with empty bodies. -->
    <rule ref="PSR1.Classes.ClassDeclaration.MultipleClasses">
        <exclude-pattern>\.stub\.php</exclude-pattern>
    </rule>
    <rule ref="Squiz.Functions.MultiLineFunctionDeclaration">
        <exclude-pattern>\.stub\.php</exclude-pattern>
    </rule>
    <rule ref="Squiz.WhiteSpace.ScopeClosingBrace">
        <exclude-pattern>\.stub\.php</exclude-pattern>
    </rule>
</ruleset>
