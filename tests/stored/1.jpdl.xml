<?xml version='1.0' encoding='UTF-8'?>
<process xmlns="http://jbpm.org/4.4/jpdl" name="kept">
  <description>chainwf:{"version": "1", "header": "version: 1\nname: kept\nparams:\n  least: 2\n", "source": "# A comment that must come back.\nversion: 1\nname: kept\nparams:\n  least: 2\nnodes:\n  rows:\n    type: values\n    rows: [{n: 1}, {n: 2}]\n  gate:\n    type: switch\n    input: rows\n    cases:\n      - port: some\n        when: count(*) &gt; 0\n  big:\n    type: where\n    input: gate.some\n    condition: n &gt;= $least\n"}</description>
  <start name="#start_0" g="162,122,36,36">
    <transition to="rows"/>
  </start>
  <custom name="rows" g="295,100,110,80" class="chainwf.Node">
    <property name="chainwf:type">
      <string value="values"/>
    </property>
    <property name="chainwf:rows:yaml">
      <string value="  - n: 1&#10;  - n: 2&#10;"/>
    </property>
    <transition to="gate"/>
  </custom>
  <decision name="gate" g="495,115,50,50">
    <description>chainwf:{"type": "switch", "input": "rows"}</description>
    <transition name="some" to="big">
      <condition expr="#{count(*) &gt; 0}"/>
    </transition>
    <transition name="otherwise" to="#end_4"/>
  </decision>
  <custom name="big" g="635,100,110,80" class="chainwf.Node">
    <property name="chainwf:type">
      <string value="where"/>
    </property>
    <property name="chainwf:condition">
      <string value="n &gt;= $least"/>
    </property>
    <transition to="#end_5"/>
  </custom>
  <end name="#end_4" g="672,252,36,36" ends="execution"/>
  <end name="#end_5" g="842,122,36,36" ends="execution"/>
</process>
