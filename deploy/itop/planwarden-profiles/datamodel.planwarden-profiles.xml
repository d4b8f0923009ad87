<?xml version="1.0" encoding="UTF-8"?>
<itop_design xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" version="3.0">
  <user_rights>
    <groups>
      <group id="PlanwardenApprovals" _delta="define">
        <classes>
          <!-- Who opened and who approved a change, and who moved its dates. -->
          <class id="CMDBChangeOpCreate"/>
          <class id="CMDBChangeOpSetAttributeScalar"/>
          <!-- Which account is planwarden's own, and which profiles it has. -->
          <class id="URP_UserProfile"/>
        </classes>
      </group>
      <group id="PlanwardenMachines" _delta="define">
        <classes>
          <class id="VirtualMachine"/>
        </classes>
      </group>
    </groups>
    <profiles>
      <profile id="51701" _delta="define">
        <name>planwarden Changes</name>
        <description>Opens changes, reads who approved them, and implements and closes them.</description>
        <groups>
          <group id="PlanwardenApprovals">
            <actions>
              <action id="action:read">allow</action>
              <action id="action:bulk read">allow</action>
            </actions>
          </group>
          <group id="Change">
            <actions>
              <action id="action:write">allow</action>
              <action id="action:bulk write">allow</action>
              <action id="stimulus:ev_implement">allow</action>
              <action id="stimulus:ev_finish">allow</action>
            </actions>
          </group>
        </groups>
      </profile>
      <profile id="51702" _delta="define">
        <name>planwarden CMDB</name>
        <description>Creates and updates virtual machines. It cannot delete them.</description>
        <groups>
          <group id="PlanwardenMachines">
            <actions>
              <action id="action:write">allow</action>
              <action id="action:bulk write">allow</action>
            </actions>
          </group>
        </groups>
      </profile>
    </profiles>
  </user_rights>
</itop_design>
