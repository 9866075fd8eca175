<tool id="epicast_install_panel" name="epicast panel" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" tool_type="manage_data" profile="26.0" license="MIT">
    <description>for all users of this server</description>
    <macros>
        <import>../macros.xml</import>
        <import>../release.xml</import>
        <xml name="new_entry">
            <param name="identifier" type="text" optional="false" label="Identifier" help="Workflows refer to the panel by this, such as liver-hg38. It must be new.">
                <validator type="regex" message="Use letters, digits, dots, dashes and underscores.">^[A-Za-z0-9][A-Za-z0-9._-]*$</validator>
                <validator type="value_not_in_data_table" table_name="epicast_panels" metadata_column="value" message="An installed panel has this identifier."/>
            </param>
            <param name="title" type="text" optional="false" label="Name in the forms">
                <validator type="empty_field"/>
                <sanitizer sanitize="false"/>
            </param>
        </xml>
    </macros>
    <expand macro="topics"/>
    <expand macro="requirements"/>
    <version_command>epicast --version</version_command>
    <command detect_errors="exit_code"><![CDATA[
@FUNCTIONS@
@CACHES@
#set $file = $quoted($entry.extra_files_path + '/panel.h5')
mkdir -p '$entry.extra_files_path' &&
#if $panel.source == 'history'
    cp '$panel.dataset' $file &&
#else
    epicast install '$panel.public'
        #if $panel.source == 'part'
            #if $panel.regions
                --regions '$panel.regions'
            #end if
            #for $cell in $lines($panel.cell)
                --cell $quoted($cell)
            #end for
            #for $mark in $words($panel.mark)
                --mark $quoted($mark)
            #end for
        #end if
        --threads "\${GALAXY_SLOTS:-1}"
        --output $file &&
#end if
python '$__tool_directory__/table_entry.py' $file
    #if $panel.source == 'public'
        --public '$panel.public'
    #else
        --value $quoted($panel.identifier)
        --name $quoted($panel.title)
    #end if
    #if $panel.source == 'history'
        --build $quoted($panel.dataset.dbkey)
    #end if
> '$entry'
    ]]></command>
    <inputs>
        <conditional name="panel">
            <param name="source" type="select" label="Install">
                <option value="public" selected="true">A public panel</option>
                <option value="part">A public panel under a new name, or a part of it</option>
                <option value="history">A panel from my history</option>
            </param>
            <when value="public">
                <param name="public" type="select" label="Panel">
                    <expand macro="public_panels"/>
                    <validator type="value_not_in_data_table" table_name="epicast_panels" metadata_column="value" message="This panel is installed already. To build it again, choose 'A public panel under a new name'."/>
                </param>
            </when>
            <when value="part">
                <param name="public" type="select" label="Panel">
                    <expand macro="public_panels"/>
                </param>
                <param argument="--regions" type="data" format="bed" optional="true" label="Regions" help="For a signal panel: download and keep only these."/>
                <param argument="--cell" type="text" area="true" optional="true" label="Cells" help="For a signal panel: the cells to take, one per line. Default: a set of 12.">
                    <sanitizer sanitize="false"/>
                </param>
                <param argument="--mark" type="text" optional="true" label="Marks" help="For a signal panel: the marks to take in place of the common ones, separated by commas."/>
                <expand macro="new_entry"/>
            </when>
            <when value="history">
                <param name="dataset" type="data" format="h5" label="Panel" help="From 'Epitome panel' or 'Ocelot panel'. Every user of this server can then predict from it."/>
                <expand macro="new_entry"/>
            </when>
        </conditional>
    </inputs>
    <outputs>
        <data name="entry" format="data_manager_json"/>
    </outputs>
    <tests>
        <test expect_num_outputs="1">
            <param name="panel|source" value="history"/>
            <param name="panel|dataset" value="galaxy/simulated-peaks.h5" ftype="h5" dbkey="lab1"/>
            <param name="panel|identifier" value="our-lab"/>
            <param name="panel|title" value="Our lab's cells"/>
            <output name="entry">
                <assert_contents>
                    <has_text text='"value": "our-lab", "dbkey": "lab1"'/>
                    <has_text text="Our lab's cells"/>
                    <has_text text='"method": "Epitome"'/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Builds a public reference panel, or copies one from your history, and lists it in the data table ``epicast_panels``.
The Epitome and Ocelot tools then offer it for data of its genome build.

A public panel's files are downloaded and checked. On a server without internet, set ``EPICAST_MIRROR`` in the
job's environment to a folder that holds them.
    ]]></help>
    <expand macro="other_citations"/>
</tool>
